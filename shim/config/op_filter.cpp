#include "config/op_filter.h"

namespace nanwatch {
namespace {

// The cache needs a bound: names can be made at run time, as in a range called "step 412".
constexpr size_t kMaxCachedMatches = 16384;

}  // namespace

NameList::NameList(const std::vector<std::string>& patterns) {
  for (const std::string& text : patterns) {
    if (!text.empty()) patterns_.push_back({NamePattern(text)});
  }
}

bool NameList::matches(std::span<const std::string_view> names) {
  if (empty()) return false;
  bool found = false;
  // No early exit: every pattern that applies has to be marked as used.
  for (std::string_view name : names) found |= matches_one(name);
  return found;
}

bool NameList::matches_one(std::string_view name) {
  if (const auto known = cached_matches_.find(name); known != cached_matches_.end()) return known->second;
  bool found = false;
  for (Pattern& pattern : patterns_) {
    if (!pattern.name.matches(name)) continue;
    pattern.matched = true;
    found = true;
  }
  if (cached_matches_.size() >= kMaxCachedMatches) cached_matches_.clear();
  cached_matches_.emplace(name, found);
  return found;
}

std::vector<std::string> NameList::unmatched() const {
  std::vector<std::string> texts;
  for (const Pattern& pattern : patterns_) {
    if (!pattern.matched) texts.push_back(pattern.name.text());
  }
  return texts;
}

}  // namespace nanwatch
