// Where in the user's program a piece of work was asked for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lineage/work_site.h"
#include "stacks/stacks.h"

namespace nanwatch {

struct Location {
  // The line to show. For a gradient it is that of the forward operator, unless the user's own code computes
  // the gradient. For a generated kernel it is the likeliest of the lines that were compiled into it.
  std::optional<Frame> frame;
  std::optional<Frame> library_frame;  // the line inside an installed library that it led to
  Stack stack;                         // the one that it was chosen from
  bool is_forward_line = false;        // the work is the gradient of that line
  std::optional<Frame> forward_site;   // the forward operator's line, if `frame` is the user's backward code
  std::optional<Frame> compiled_call;  // the line that called the compiled code, for a generated kernel
  std::vector<Frame> fused_with;       // the other lines in that kernel, any of which could be at fault
  std::string module;
};

// Resolves stacks, which can take seconds the first time.
Location locate(const WorkSite& site);

}  // namespace nanwatch
