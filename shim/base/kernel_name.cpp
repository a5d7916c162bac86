#include "base/kernel_name.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/demangled.h"

namespace nanwatch {
namespace {

constexpr size_t kMaxArgumentsLength = 32;
constexpr size_t kMaxNameLength = 100;
constexpr int kMaxDepth = 8;

// A type or function without its namespaces. A lambda goes by the function that it is in.
struct Name {
  std::string_view word;
  std::string_view suffix;  // as the * of a pointer to a template
  std::vector<Name> arguments;
  bool is_lambda = false;
};

Name parse_name(std::string_view text, int depth) {
  if (text.starts_with('(') && !text.starts_with("(anonymous"))
    text = text.substr(text.rfind(')') + 1);  // a cast
  if (text.starts_with('&')) text.remove_prefix(text.starts_with("&(") ? 2 : 1);
  const auto parts = split_outside_brackets(text, "::");
  if (parts.empty()) return {};
  const auto is_function = [](std::string_view part) {
    return !part.starts_with('(') && part.ends_with(')');
  };
  const auto function = std::ranges::find_if(parts, is_function);
  Name name{.is_lambda = function != parts.end()};
  std::string_view part = name.is_lambda ? *function : parts.back();
  if (const auto declaration = split_declaration(part)) part = declaration->name;

  const size_t open = part.find('<');
  const size_t close = part.rfind('>');
  name.word = part.substr(0, open);
  if (open == std::string_view::npos || close == std::string_view::npos || close < open) return name;
  name.suffix = part.substr(close + 1);
  if (depth == kMaxDepth) return name;
  for (const std::string_view argument :
       split_outside_brackets(part.substr(open + 1, close - open - 1), ",")) {
    if (!argument.empty()) name.arguments.push_back(parse_name(argument, depth + 1));
  }
  return name;
}

bool names_operation(const Name& name) {
  const auto mentions = [&](std::string_view piece) {
    return name.word.find(piece) != std::string_view::npos;
  };
  return name.is_lambda || mentions("unctor") || name.word.ends_with("Op") || name.word.ends_with("Ops") ||
         name.word.ends_with("_op");
}

bool is_type(const Name& name) {
  return !name.word.empty() && name.word[0] != '-' &&
         std::isdigit(static_cast<unsigned char>(name.word[0])) == 0 && name.word != "true" &&
         name.word != "false" && !name.word.starts_with("Policy");  // CUB's tuning tells nothing
}

// Wrappers hold the operation that tells kernels apart, so the innermost one is wanted.
const Name* find_operation(const Name& name) {
  for (const Name& argument : name.arguments) {
    if (const Name* inner = find_operation(argument)) return inner;
    if (names_operation(argument)) return &argument;
  }
  return nullptr;
}

std::string spell(const Name& name) {
  std::string arguments;
  for (const Name& argument : name.arguments) arguments += (arguments.empty() ? "" : ", ") + spell(argument);
  if (arguments.size() > kMaxArgumentsLength || std::ranges::any_of(name.arguments, names_operation)) {
    const Name* telling = find_operation(name);
    const auto first_type = std::ranges::find_if(name.arguments, is_type);
    if (telling == nullptr && first_type != name.arguments.end()) telling = &*first_type;
    arguments = telling != nullptr ? spell(*telling) : "...";
  }
  return std::string(name.word) + (arguments.empty() ? "" : "<" + arguments + ">") + std::string(name.suffix);
}

// For a name that is too long for the demangler: the last of the identifiers that it starts with.
std::string_view leading_identifier(std::string_view name) {
  if (!name.starts_with("_Z")) return name;
  std::string_view identifier = name;
  std::string_view rest = name.substr(std::min(name.find_first_not_of("_ZNL"), name.size()));
  while (true) {
    size_t length = 0;
    const char* digits_end = std::from_chars(rest.begin(), rest.end(), length).ptr;
    rest = {digits_end, rest.end()};
    if (length == 0 || length > rest.size()) return identifier;
    identifier = rest.substr(0, length);
    rest.remove_prefix(length);
  }
}

// Numba packs a function's version and compiler flags into these, as in scale[abi:v2][abi:cw51cXTL...].
std::string without_abi_tags(std::string text) {
  for (size_t tag = text.find("[abi:"); tag != std::string::npos; tag = text.find("[abi:", tag))
    text.erase(tag, std::min(text.find(']', tag), text.size() - 1) - tag + 1);
  return text;
}

bool is_numpy_type(std::string_view word) {
  constexpr std::string_view kKinds[] = {"bool", "int", "uint", "float", "bfloat", "complex"};
  return std::ranges::count(kKinds, word.substr(0, word.find_last_not_of("0123456789") + 1)) > 0;
}

// CuPy ends a ufunc's name with the types of its operands, as in cupy_add__float32_float_float32.
std::string_view without_operand_types(std::string_view name) {
  const size_t types = name.rfind("__");
  if (types == 0 || types == std::string_view::npos) return name;
  const auto words = split_outside_brackets(name.substr(types + 2), "_");
  const bool is_ufunc = words.size() > 1 || (words.size() == 1 && name.starts_with("cupy"));
  return is_ufunc && std::ranges::all_of(words, is_numpy_type) ? name.substr(0, types) : name;
}

}  // namespace

std::string short_kernel_name(std::string_view mangled_name) {
  auto text = demangle(mangled_name);
  if (text) text = without_abi_tags(*text);
  const auto declaration = text ? split_declaration(*text) : std::nullopt;
  std::string name;
  if (declaration) {
    std::string_view qualified = declaration->name;
    if (qualified.starts_with("void ")) qualified.remove_prefix(5);
    name = spell(parse_name(qualified, 0));
  }
  if (name.empty()) name = without_operand_types(leading_identifier(mangled_name));
  if (name.size() > kMaxNameLength) name = name.substr(0, kMaxNameLength - 3) + "...";
  return name;
}

std::string full_kernel_name(std::string_view mangled_name) {
  return demangle(mangled_name).value_or(std::string(mangled_name));
}

}  // namespace nanwatch
