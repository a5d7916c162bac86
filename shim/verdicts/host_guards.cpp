#include "verdicts/host_guards.h"

#include <algorithm>
#include <vector>

#include "stacks/text.h"

namespace nanwatch {
namespace {

using stacks::before;
using stacks::contains;
using stacks::contains_any;
using stacks::starts_with_any;

std::string_view statement_in(std::string_view line) {
  return stacks::trimmed(before(line, "#"));
}

size_t indentation_of(std::string_view line) {
  return line.find_first_not_of(" \t");
}

std::vector<std::string_view> identifiers_in(std::string_view text) {
  const auto is_letter = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; };
  std::vector<std::string_view> names;
  for (auto start = text.begin(); (start = std::find_if(start, text.end(), is_letter)) != text.end();) {
    const auto end = std::find_if_not(start, text.end(), is_letter);
    names.emplace_back(start, end);
    start = end;
  }
  std::erase(names, "self");
  return names;
}

// Those that the statement assigns or appends to.
std::vector<std::string_view> receivers_in(std::string_view statement) {
  const std::string_view head = before(statement, "(");
  const bool is_assignment = contains(head, "=") && !contains(head, "==");
  if (is_assignment || head.ends_with(".append") || head.ends_with(".extend"))
    return identifiers_in(before(head.substr(0, is_assignment ? head.find('=') : head.rfind('.')), "["));
  return {};
}

// `lines` start with the `if`.
bool does_more_than_complain(std::span<const std::string> lines) {
  const std::string_view head = statement_in(lines.front());
  std::vector<std::string_view> block;
  if (!head.ends_with(':')) block.push_back(stacks::trimmed(stacks::after(head, ": ")));
  for (const std::string& line : lines.subspan(1)) {
    if (statement_in(line).empty()) continue;
    if (indentation_of(line) <= indentation_of(lines.front())) break;
    block.push_back(statement_in(line));
  }
  const auto gives_up = [](std::string_view statement) {
    return starts_with_any(statement, {"raise", "sys.exit", "exit(", "assert"});
  };
  const auto only_tells = [](std::string_view statement) {
    return starts_with_any(statement, {"print", "log", "warn", "self.log", "\"", "f\"", ")"});
  };
  return std::ranges::none_of(block, gives_up) && !std::ranges::all_of(block, only_tells);
}

bool is_handling(std::span<const std::string> lines) {
  const std::string_view statement = statement_in(lines.front());
  if (contains_any(statement,
                   {"nanmean", "nansum", "nanmedian", "nanmax", "nanmin", "nanstd", "nanvar", "nanarg",
                    "nanquantile", "nanpercentile", "nan_to_num", "dropna", "fillna", "masked_invalid"}))
    return true;
  if (!contains_any(statement, {"isnan", "isfinite", "isinf"})) return false;
  if (starts_with_any(statement, {"if ", "elif ", "while "})) return does_more_than_complain(lines);
  return !starts_with_any(statement, {"print", "assert", "raise"}) &&
         contains_any(statement, {" if ", "where(", "[~", "[np.is", "[numpy.is", "[torch.is"});
}

}  // namespace

bool handles_non_finite(std::span<const std::string> lines) {
  if (lines.empty()) return false;
  const std::vector<std::string_view> receivers = receivers_in(statement_in(lines.front()));
  for (size_t at = 0; at < lines.size(); ++at) {
    const std::string_view statement = statement_in(lines[at]);
    if (at > 0 && starts_with_any(statement, {"def ", "class ", "async def "})) break;
    const std::vector<std::string_view> names = identifiers_in(statement);
    const bool is_about_it = at == 0 || std::ranges::find_first_of(names, receivers) != names.end();
    if (is_about_it && is_handling(lines.subspan(at))) return true;
  }
  return false;
}

}  // namespace nanwatch
