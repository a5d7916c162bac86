// Entries that excuse what is born at a place: those of --skip, of a suppressions file, and of the list that
// nanwatch ships. docs/suppressions.md gives the format.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/config.h"

namespace nanwatch {

// Whether the pattern has the form of a place, and so can be nothing else.
bool names_a_line(std::string_view pattern);
bool matches_line(std::string_view pattern, std::string_view file, int line, std::string_view function);
// A module stands for all that it holds.
bool matches_module(const std::string& pattern, std::string_view path);

struct SuppressionList {
  std::vector<Suppression> entries;
  std::vector<std::string> problems;  // a sentence for each line that is no entry
};

// `name` is that of the file, for messages.
SuppressionList parse_suppressions(std::string_view text, std::string_view name);
SuppressionList read_suppressions(const std::string& path);
std::vector<Suppression> default_suppressions();

}  // namespace nanwatch
