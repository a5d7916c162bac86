#include "stacks/names.h"

#include <cctype>

#include "base/demangled.h"
#include "stacks/text.h"

namespace nanwatch::stacks {
namespace {

constexpr std::string_view kOpening = "<([{";
constexpr std::string_view kClosing = ">)]}";

// The length of the bracketed group that `text` starts with.
size_t group_length(std::string_view text) {
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (kOpening.find(text[i]) != std::string_view::npos) ++depth;
    if (kClosing.find(text[i]) != std::string_view::npos && --depth == 0) return i + 1;
  }
  return text.size();
}

// The length of the operator's name that `text` starts with, whose brackets and spaces are part of it.
size_t operator_length(std::string_view text) {
  constexpr std::string_view kKeyword = "operator";
  if (!text.starts_with(kKeyword) || text.size() == kKeyword.size()) return 0;
  const auto next = static_cast<unsigned char>(text[kKeyword.size()]);
  if (std::isalnum(next) || next == '_' || next == ':') return 0;
  if (next == '(') return std::min(text.size(), kKeyword.size() + 2);
  if (next == ' ') return std::min(text.size(), text.find_first_of("(<"));
  return std::min(text.size(), text.find_first_of("( "));
}

}  // namespace

std::string demangle(std::string_view symbol) {
  std::string plain(before(before(symbol, "."), "@"));
  if (!plain.starts_with("_Z")) return plain;
  return nanwatch::demangle(plain).value_or(plain);
}

std::string short_name(std::string_view signature) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  std::string name;
  while (!signature.empty()) {
    size_t used = 1;
    const bool at_word_start = name.empty() || name.ends_with("::");
    if (signature.starts_with(kAnonymous)) {
      used = kAnonymous.size();
    } else if (const size_t length = at_word_start ? operator_length(signature) : 0) {
      used = length;
      name += signature.substr(0, length);
    } else if (kOpening.find(signature[0]) != std::string_view::npos) {
      used = group_length(signature);
      if (signature.starts_with("{lambda")) name += "lambda";
    } else if (signature[0] != ' ') {
      name += signature[0];
    } else if (signature == " const" || signature.starts_with(" const::") || signature == " const &") {
      used = signature == " const &" ? signature.size() : std::string_view(" const").size();
    } else if (signature == " &" || signature == " &&") {
      used = signature.size();
    } else if (!signature.starts_with(" <")) {
      name.clear();  // that was the return type
    }
    signature.remove_prefix(used);
  }
  constexpr std::string_view kCall = "::operator()";
  if (name.ends_with("lambda::operator()")) name.resize(name.size() - kCall.size());
  return name;
}

}  // namespace nanwatch::stacks
