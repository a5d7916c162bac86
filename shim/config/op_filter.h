// Matches the names in --check, --skip and the step marker against operators and kernels.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "config/name_pattern.h"

namespace nanwatch {

// Not thread-safe.
class NameList {
 public:
  explicit NameList(const std::vector<std::string>& patterns);

  bool empty() const { return patterns_.empty(); }
  // `names` are all the names of one piece of work: its operator and the enclosing ones, its
  // backward node (PowBackward0), and its kernel, both mangled and demangled.
  bool matches(std::span<const std::string_view> names);
  // The patterns, as typed, that no call has matched.
  std::vector<std::string> unmatched() const;

 private:
  struct Pattern {
    NamePattern name;
    bool matched = false;
  };
  struct NameHash {
    using is_transparent = void;
    size_t operator()(std::string_view name) const { return std::hash<std::string_view>{}(name); }
  };

  bool matches_one(std::string_view name);

  std::vector<Pattern> patterns_;
  // By name, since a program repeats a few names millions of times.
  std::unordered_map<std::string, bool, NameHash, std::equal_to<>> cached_matches_;
};

}  // namespace nanwatch
