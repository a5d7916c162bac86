#include "report/page.h"

#include <fmt/format.h>

#include "report/log.h"
#include "report/place.h"

namespace nanwatch {

void Page::section(std::string_view title, std::string_view text) {
  add(fmt::format("  {:<10}{}", title, text));
}

void Page::detail(std::string_view title, std::string_view text) {
  if (!text.empty()) add(fmt::format("{:12}{:<9}{}", "", title, text));
}

void Page::code(const Frame& frame) {
  add(fmt::format("{:14}{} in {}      {}", "", file_and_line(frame), frame.function, source_line(frame)));
}

void Page::add(const std::string& line) {
  text_ += printable(line.substr(0, line.find_last_not_of(' ') + 1)) + "\n";
}

}  // namespace nanwatch
