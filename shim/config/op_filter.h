// Matches the names in --check, --skip and the step marker against operators and kernels.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace nanwatch {

// Not thread-safe.
class NameList {
 public:
  explicit NameList(const std::vector<std::string>& patterns);

  bool empty() const { return patterns_.empty(); }
  // `names` are all that one piece of work goes by: its operator and those around it (aten::add_), its
  // backward node (PowBackward0), and its kernel, both mangled and demangled.
  bool matches(std::span<const std::string_view> names);
  // The patterns, as typed, that no call has matched.
  std::vector<std::string> unmatched() const;

 private:
  struct Pattern {
    std::string text;
    bool matched = false;
  };
  std::vector<Pattern> patterns_;
};

}  // namespace nanwatch
