// A report's two columns. Whatever comes from the program is made harmless here.
#pragma once

#include <span>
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
  void frames(std::string_view title, std::span<const Frame> frames);
  // The user's frames around the site, or as many frames as a `height` above 1 asks for.
  void callers(std::span<const Frame> stack, int height);
  void append(const Page& other) { text_ += other.text_; }
  const std::string& text() const { return text_; }

 private:
  void add(const std::string& line);

  std::string text_;
};

}  // namespace nanwatch
