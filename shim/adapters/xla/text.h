// String helpers for XLA's texts.
#pragma once

#include <charconv>
#include <optional>
#include <vector>

#include "stacks/text.h"

namespace nanwatch::xla {

using stacks::after;
using stacks::before;
using stacks::contains;
using stacks::contains_any;
using stacks::starts_with_any;
using stacks::trimmed;

// Nothing unless the whole text is one number.
template <class Number>
std::optional<Number> number_in(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

// Empty ones are left out.
inline std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (; !text.empty(); text = after(text, "\n")) {
    if (text.front() != '\n') lines.push_back(before(text, "\n"));
  }
  return lines;
}

inline std::vector<std::string_view> split_outside_brackets(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  size_t start = 0;
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '(' || letter == '[' || letter == '{') ++depth;
    if (letter == ')' || letter == ']' || letter == '}') --depth;
    if (letter != separator || depth != 0) continue;
    parts.push_back(text.substr(start, at - start));
    start = at + 1;
  }
  if (start < text.size()) parts.push_back(text.substr(start));
  return parts;
}

}  // namespace nanwatch::xla
