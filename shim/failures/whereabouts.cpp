#include "failures/whereabouts.h"

#include <algorithm>
#include <vector>

#include "report/location.h"
#include "report/resolve.h"

namespace nanwatch {
namespace {

constexpr size_t kFramesShown = 6;

std::string without_installation(const std::string& path) {
  constexpr std::string_view kPackages = "-packages/";
  const size_t packages = path.rfind(kPackages);
  return path.substr(packages == std::string::npos ? path.rfind('/') + 1 : packages + kPackages.size());
}

// What helps: the innermost few that have names, with the site even if it lies beyond them.
std::vector<Frame> trimmed(std::vector<Frame> frames) {
  const auto outermost = std::ranges::find(frames, "main", &Frame::function);
  if (outermost != frames.end() && !outermost->file.ends_with(".py"))
    frames.erase(outermost + 1, frames.end());
  std::erase_if(frames, [](const Frame& frame) { return frame.function.empty() && !frame.is_user; });
  const auto site = std::ranges::find_if(frames, &Frame::is_user);
  if (site != frames.end() && site - frames.begin() >= static_cast<ptrdiff_t>(kFramesShown))
    frames[kFramesShown - 1] = *site;
  frames.resize(std::min(kFramesShown, frames.size()));
  for (Frame& frame : frames) {
    if (!frame.is_user) frame.file = without_installation(frame.file);
  }
  return frames;
}

}  // namespace

LoggedStacks frames_to_show(const Stack& stack, int stack_height) {
  const auto shown = [&](std::vector<Frame> frames) {
    if (stack_height == 1) return trimmed(std::move(frames));
    frames.resize(std::min<size_t>(stack_height, frames.size()));
    return frames;
  };
  return {shown(stack.python), shown(stack.native)};
}

LoggedCall resolve_call(const Whereabouts& where, int stack_height) {
  const WorkSite& site = where.site;
  const Location location = locate(site);
  std::string inside = outermost_operator(site);
  if (inside.empty()) inside = site.op.empty() ? site.range : site.op;
  return {.function = std::string(where.function),
          .inside = std::move(inside),
          .node = std::string(site.node),
          .site = location.frame,
          .is_forward_line = location.is_forward_line,
          .module = location.module,
          .stacks = frames_to_show({location.stack.python, resolve_stack(site.stack).native}, stack_height),
          .note = where.odd_upload};
}

}  // namespace nanwatch
