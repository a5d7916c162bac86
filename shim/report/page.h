// A report's two columns. Whatever comes from the program is made harmless here.
#pragma once

#include <string>
#include <string_view>

#include "stacks/stacks.h"

namespace nanwatch {

class Page {
 public:
  void section(std::string_view title, std::string_view text);
  // Left out if there is no text.
  void detail(std::string_view title, std::string_view text);
  void code(const Frame& frame);
  const std::string& text() const { return text_; }

 private:
  void add(const std::string& line);

  std::string text_;
};

}  // namespace nanwatch
