// Takes demangled C++ names apart.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nanwatch {

std::optional<std::string> demangle(std::string_view mangled_name);

// Splits at the separators that are outside all brackets, and trims the parts. Nothing for an empty text.
std::vector<std::string_view> split_outside_brackets(std::string_view text, std::string_view separator);

struct Declaration {
  std::string_view name;  // with its result type, namespaces and template arguments
  std::string_view parameters;
};

// Nothing unless the text ends in a parameter list.
std::optional<Declaration> split_declaration(std::string_view text);

}  // namespace nanwatch
