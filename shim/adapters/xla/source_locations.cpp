#include "adapters/xla/source_locations.h"

#include <algorithm>

#include "adapters/xla/text.h"

namespace nanwatch::xla {
namespace {

std::string unescaped(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const bool is_escape = starts_with_any(text, {"&lt;", "&gt;"});
    plain += is_escape ? "<>"[text[1] == 'g'] : text.front();
    text.remove_prefix(is_escape ? 4 : 1);
  }
  return plain;
}

// FILE:LINE:COLUMN[FUNCTION] OPERATOR, of which the last three may be missing.
struct PrintedFrame {
  std::string_view file;
  int line = 0;
  std::string_view function;
  std::string_view place;  // all but the operator
};

// A file's name may hold colons and spaces, so the line is the first number that ends as a line does.
std::optional<PrintedFrame> parse_frame(std::string_view text) {
  for (size_t colon = text.find(':'); colon != std::string_view::npos; colon = text.find(':', colon + 1)) {
    const std::string_view rest = text.substr(colon + 1);
    const std::string_view numbers = rest.substr(0, rest.find_first_of("[ "));
    const std::optional<int> line = number_in<int>(before(numbers, ":"));
    if (!line || numbers.find_first_not_of("0123456789:") != std::string_view::npos) continue;
    const std::string_view tail = rest.substr(numbers.size());
    const std::string_view function = tail.starts_with('[') ? before(tail.substr(1), "]") : "";
    const size_t length = colon + 1 + numbers.size() + (function.empty() ? 0 : function.size() + 2);
    return PrintedFrame{text.substr(0, colon), *line, function, text.substr(0, length)};
  }
  return std::nullopt;
}

}  // namespace

std::string one_stack_in(std::string_view tree) {
  std::vector<std::string_view> path;
  for (const std::string_view line : lines_of(tree)) {
    const size_t depth = line.find_first_not_of('-');
    if (depth == 0 || depth > path.size() + 1) return {};
    const std::optional<PrintedFrame> frame = parse_frame(line.substr(depth + 1));
    if (!frame) return {};
    path.resize(depth - 1);
    path.push_back(frame->place);
  }
  std::string stack;
  for (const std::string_view place : path) stack.append(place) += '\n';
  return stack;
}

std::string_view repeated_tail_of(std::string_view stack) {
  const std::vector<std::string_view> places = lines_of(stack);
  for (size_t at = places.size(); at-- > 1;) {
    if (places[at - 1] == places.back()) return stack.substr(places[at].data() - stack.data());
  }
  return {};
}

std::string_view without_tail(std::string_view stack, const std::set<std::string_view>& tails) {
  std::set<std::pair<std::string_view, std::string_view>> functions;
  for (const std::string_view place : lines_of(stack)) {
    const PrintedFrame frame = parse_frame(place).value_or(PrintedFrame{});
    const size_t start = place.data() - stack.data();
    const bool enters_again = !functions.emplace(frame.file, frame.function).second;
    if (enters_again && tails.contains(stack.substr(start))) return stack.substr(0, start);
  }
  return stack;
}

std::vector<Frame> frames_of(std::string_view shared_frames, std::string_view stack) {
  std::vector<PrintedFrame> printed;
  for (const std::string_view part : {shared_frames, stack}) {
    for (const std::string_view line : lines_of(part)) {
      const std::optional<PrintedFrame> frame = parse_frame(line);
      if (!frame) continue;
      // The body of a loop or of a lowered operator repeats the frames that led to it.
      printed.erase(std::ranges::find(printed, frame->place, &PrintedFrame::place), printed.end());
      printed.push_back(*frame);
    }
  }
  std::vector<Frame> frames;
  for (auto frame = printed.rbegin(); frame != printed.rend(); ++frame) {
    // JAX gives qualified names, and the other stacks in a report do not.
    const std::string_view function = frame->function.substr(frame->function.rfind('.') + 1);
    frames.push_back({unescaped(frame->file), frame->line, unescaped(function)});
  }
  return frames;
}

}  // namespace nanwatch::xla
