#include "report/place.h"

#include <filesystem>
#include <utility>

namespace nanwatch {
namespace {

// torch.compile's kernels are launched from a generated file, below the line that called the compiled code.
std::vector<Frame> compiled_sources_in(const Stack& stack) {
  for (const Frame& frame : stack.python) {
    if (frame.is_user) break;
    if (std::vector<Frame> sources = compiled_sources_of(frame); !sources.empty()) return sources;
  }
  return {};
}

}  // namespace

Place Place::of(const WorkSite& site) {
  Place place{.stack = resolve_stack(site.stack), .module = module_path(site.module)};
  place.site = place.stack.site();
  const std::vector<Frame> compiled = compiled_sources_in(place.stack);

  if (site.forward_stack != 0) {
    Stack forward = resolve_stack(site.forward_stack);
    if (place.site && place.site->is_user && !place.stack.python.empty()) {
      place.forward_site = forward.site();
    } else {
      place.site = forward.site();
      place.stack = std::move(forward);
      place.is_forward_line = true;
    }
  }
  if (!compiled.empty()) {
    place.compiled_call = std::exchange(place.site, compiled.front());
    place.fused_with.assign(compiled.begin() + 1, compiled.end());
  }
  return place;
}

std::string file_and_line(const Frame& frame) {
  std::error_code ignored;
  const std::string here = std::filesystem::current_path(ignored).string() + "/";
  std::string text =
      here.size() > 1 && frame.file.starts_with(here) ? frame.file.substr(here.size()) : frame.file;
  if (frame.line > 0) text += ":" + std::to_string(frame.line);
  return text;
}

}  // namespace nanwatch
