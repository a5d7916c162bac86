#include "config/name_pattern.h"

#include <fnmatch.h>

#include <algorithm>

#include "config/values.h"

namespace nanwatch {
namespace {

bool is_alphanumeric(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

bool is_identifier(char c) {
  return is_alphanumeric(c) || c == '_';
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

// An ellipsis stands for what a report left out of a long name.
std::string as_glob(std::string_view text) {
  remove_prefix(text, "op=");
  remove_prefix(text, "torch.ops.");
  return replace_all(replace_all(std::string(text), "...", "*"), "\u2026", "*");
}

// Two kernels may differ in case alone, so case is ignored only where there is a wildcard.
bool glob_matches(const std::string& glob, const std::string& name) {
  if (glob == name) return true;
  return glob.find_first_of("*?[") != std::string::npos &&
         fnmatch(glob.c_str(), name.c_str(), FNM_NOESCAPE | FNM_CASEFOLD) == 0;
}

// Underscores divide words too, because sanitise_name() writes `unsigned int` as `unsigned_int`.
std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words(1);
  for (char c : text) {
    if (is_alphanumeric(c) || c == '*' || c == '?') {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  std::erase_if(words, [](const std::string& word) { return std::ranges::none_of(word, is_alphanumeric); });
  return words;
}

bool appear_in_order(const std::vector<std::string>& wanted, const std::vector<std::string>& words) {
  auto next = wanted.begin();
  for (const std::string& word : words) {
    if (next != wanted.end() && glob_matches(*next, word)) ++next;
  }
  return next == wanted.end();
}

// The length of the `<...>` that starts `text`.
size_t template_length(std::string_view text) {
  if (!text.starts_with('<')) return 0;
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '<') ++depth;
    if (text[i] == '>' && --depth == 0) return i + 1;
  }
  return text.size();
}

}  // namespace

std::string sanitise_name(std::string_view name) {
  std::string result;
  for (size_t i = 0; i < name.size(); ++i) {
    const char c = name[i];
    if (c == ' ') {
      const bool joins_words = !result.empty() && is_identifier(result.back()) && i + 1 < name.size() &&
                               is_identifier(name[i + 1]);
      if (joins_words) result += '_';
    } else if (c == ',') {
      result += ';';
    } else if (c == '=' || c == '[' || c == ']' || static_cast<unsigned char>(c) < ' ') {
      result += '_';
    } else {
      result += c;
    }
  }
  return result;
}

NamePattern::Signature::Signature(std::string_view name) {
  const std::string plain = replace_all(replace_all(std::string(name), "(anonymous namespace)::", ""),
                                        "(anonymous_namespace)::", "");
  std::string_view rest = plain;
  const std::string_view head = unquote(rest.substr(0, rest.find_first_of("<(")));
  function = head.substr(head.rfind(' ') + 1);  // after the return type, if there is one
  rest.remove_prefix(std::min(rest.size(), rest.find_first_of("<(")));
  const size_t length = template_length(rest);
  template_words = words_of(rest.substr(0, length));
  parameter_words = words_of(rest.substr(length));
}

NamePattern::NamePattern(std::string text)
    : text_(std::move(text)),
      glob_(lower_case(text_) == "all" ? "*" : as_glob(text_)),
      signature_(glob_),
      operators_(operators_meant_by(glob_)) {
  // Python writes a custom operator mylib::scale as mylib.scale.
  signature_.function = replace_all(signature_.function, ".", "::");
}

bool NamePattern::matches(std::string_view name) const {
  if (name.empty()) return false;
  if (glob_ == name || glob_ == sanitise_name(name)) return true;
  // A pattern with a parameter list is no glob: a star there is a pointer.
  if (glob_.find('(') == std::string::npos && glob_matches(glob_, std::string(name))) return true;
  const auto key = operator_key(name);
  if (key && std::ranges::find(operators_, *key) != operators_.end()) return true;
  return matches_signature(Signature(name));
}

// The pattern may leave out leading namespaces, and any part of the template arguments and parameters.
bool NamePattern::matches_signature(const Signature& name) const {
  if (!appear_in_order(signature_.template_words, name.template_words) ||
      !appear_in_order(signature_.parameter_words, name.parameter_words)) {
    return false;
  }
  std::string function = name.function;
  // sanitise_name() joins a kernel's return type to its name.
  while (!glob_matches(signature_.function, function) && signature_.function != "void_" + function) {
    const size_t separator = function.find("::");
    if (separator == std::string::npos) return false;
    function.erase(0, separator + 2);
  }
  return true;
}

}  // namespace nanwatch
