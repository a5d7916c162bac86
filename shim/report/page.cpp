#include "report/page.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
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

void Page::frames(std::string_view title, std::span<const Frame> frames) {
  for (const Frame& frame : frames)
    detail(std::exchange(title, ""), fmt::format("{} in {}", file_and_line(frame), frame.function));
}

void Page::callers(std::span<const Frame> stack, int height) {
  constexpr size_t kCallersShown = 4;
  if (height != 1) return frames("stack", stack.first(std::min<size_t>(height, stack.size())));
  std::vector<Frame> users;
  std::ranges::copy_if(stack, std::back_inserter(users), &Frame::is_user);
  if (users.size() > 1)
    frames("from", std::span(users).subspan(1, std::min(kCallersShown, users.size() - 1)));
}

void Page::add(const std::string& line) {
  text_ += printable(line.substr(0, line.find_last_not_of(' ') + 1)) + "\n";
}

}  // namespace nanwatch
