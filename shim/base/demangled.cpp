#include "base/demangled.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace nanwatch {
namespace {

// The demangler takes stack in proportion to the name.
constexpr size_t kMaxMangledLength = 4096;

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

// Within parentheses, < and > may be operators.
class Brackets {
 public:
  bool is_outside() const { return rounds_ == 0 && angles_ == 0; }

  void pass(std::string_view text, size_t position) {
    const char c = text[position];
    if (c == '(' || c == '[' || c == '{') ++rounds_;
    if ((c == ')' || c == ']' || c == '}') && rounds_ > 0) --rounds_;
    if (rounds_ > 0 || (c != '<' && c != '>')) return;
    const std::string_view before = text.substr(0, position);
    if (before.ends_with("operator") || before.ends_with("operator<") || before.ends_with('-')) return;
    if (c == '<') ++angles_;
    if (c == '>' && angles_ > 0) --angles_;
  }

 private:
  int rounds_ = 0;
  int angles_ = 0;
};

}  // namespace

std::optional<std::string> demangle(std::string_view mangled_name) {
  // With separate compilation, nvcc puts a prefix before the names of static kernels.
  if (const size_t start = mangled_name.find("__Z");
      mangled_name.starts_with("__nv_static_") && start != std::string_view::npos) {
    mangled_name.remove_prefix(start + 1);
  }
  if (!mangled_name.starts_with("_Z") || mangled_name.size() > kMaxMangledLength) return std::nullopt;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(std::string(mangled_name).c_str(), nullptr, nullptr, nullptr), std::free);
  if (text == nullptr) return std::nullopt;
  return text.get();
}

std::vector<std::string_view> split_outside_brackets(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  Brackets brackets;
  size_t begin = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (i >= begin && brackets.is_outside() && text.substr(i).starts_with(separator)) {
      parts.push_back(trimmed(text.substr(begin, i - begin)));
      begin = i + separator.size();
    }
    brackets.pass(text, i);
  }
  if (!text.empty()) parts.push_back(trimmed(text.substr(begin)));
  return parts;
}

std::optional<Declaration> split_declaration(std::string_view text) {
  text = text.substr(0, text.find(" [clone "));
  if (!text.ends_with(')')) return std::nullopt;
  int depth = 0;
  for (size_t i = text.size(); i-- > 0;) {
    if (text[i] == ')') ++depth;
    if (text[i] == '(' && --depth == 0)
      return Declaration{text.substr(0, i), text.substr(i + 1, text.size() - i - 2)};
  }
  return std::nullopt;
}

}  // namespace nanwatch
