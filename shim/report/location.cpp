#include "report/location.h"

#include <utility>

namespace nanwatch {
namespace {

// A compiler's kernels are launched from a generated file, below the line that called the compiled code.
std::vector<Frame> compiled_sources_in(const Stack& stack) {
  for (const Frame& frame : stack.python) {
    if (frame.is_user) break;
    if (std::vector<Frame> sources = compiled_sources_of(frame); !sources.empty()) return sources;
  }
  return {};
}

}  // namespace

Location locate(const WorkSite& site) {
  Location location{.stack = resolve_stack(site.stack), .module = module_path(site.module)};
  location.frame = location.stack.site();
  const std::vector<Frame> compiled = compiled_sources_in(location.stack);

  if (site.forward_stack != 0) {
    Stack forward = resolve_stack(site.forward_stack);
    if (location.frame && location.frame->is_user && !location.stack.python.empty()) {
      location.forward_site = forward.site();
    } else {
      location.frame = forward.site();
      location.stack = std::move(forward);
      location.is_forward_line = true;
    }
  }
  if (!compiled.empty()) {
    location.compiled_call = std::exchange(location.frame, compiled.front());
    location.fused_with.assign(compiled.begin() + 1, compiled.end());
  }
  return location;
}

}  // namespace nanwatch
