// Matches one name or glob, as the user typed it, against the names of operators and kernels.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/operator_names.h"

namespace nanwatch {

// Makes a name safe for the log in Paddle's format, whose parsers take spaces, commas, `=` and square
// brackets for syntax. The result, used as a pattern, matches the original name.
std::string sanitise_name(std::string_view name);

class NamePattern {
 public:
  explicit NamePattern(std::string text);

  const std::string& text() const { return text_; }
  bool matches(std::string_view name) const;

 private:
  // A C++ name, taken apart so that shortened forms of it can be compared.
  struct Signature {
    explicit Signature(std::string_view name);

    std::string function;  // with its namespaces
    std::vector<std::string> template_words;
    std::vector<std::string> parameter_words;
  };

  bool matches_signature(const Signature& name) const;

  std::string text_;
  std::string glob_;
  Signature signature_;
  std::vector<OperatorKey> operators_;
};

}  // namespace nanwatch
