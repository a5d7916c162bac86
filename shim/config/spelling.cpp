#include "config/spelling.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "config/values.h"

namespace nanwatch {
namespace {

constexpr size_t kMostEdits = 4;
constexpr size_t kShortestFragment = 4;

// Reduces a variable and its option, such as NANWATCH_STOP_ON and --stop-on, to the same text.
std::string stem(std::string_view name) {
  remove_prefix(name, "NANWATCH_");
  std::string result = lower_case(name);
  std::erase_if(result, [](char c) { return c == '-' || c == '_'; });
  return result;
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t cost = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)});
      diagonal = std::exchange(row[j], cost);
    }
  }
  return row.back();
}

// Lower is closer. Nothing if the two are unrelated.
std::optional<size_t> distance(const std::string& typed, const std::string& known) {
  const size_t edits = edit_distance(typed, known);
  if (edits <= std::min(kMostEdits, (known.size() + 1) / 3)) return edits;
  if (typed.size() >= kShortestFragment && known.find(typed) != std::string::npos) return kMostEdits;
  return std::nullopt;
}

}  // namespace

const Setting* closest_setting(std::string_view misspelt) {
  const std::string typed = stem(misspelt);
  const Setting* closest = nullptr;
  size_t least = kMostEdits + 1;
  for (const Setting& setting : settings()) {
    for (std::string_view name : {setting.variable, setting.option}) {
      const auto found = name.empty() ? std::nullopt : distance(typed, stem(name));
      if (found && *found < least) {
        least = *found;
        closest = &setting;
      }
    }
  }
  return closest;
}

}  // namespace nanwatch
