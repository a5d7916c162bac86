// Where in the user's program a piece of work was asked for.
#pragma once

#include <optional>
#include <string>

#include "lineage/work_site.h"
#include "stacks/stacks.h"

namespace nanwatch {

struct Place {
  // For a gradient this is the forward line, unless the user's own code computes it.
  std::optional<Frame> site;
  Stack stack;                         // that the site is from
  std::optional<Frame> forward_site;   // if the site is the user's own backward code
  std::optional<Frame> compiled_call;  // if the site is the source of a generated kernel
  std::vector<Frame> fused_with;       // the other lines in that kernel, any of which could be at fault
  bool is_forward_line = false;
  std::string module;

  static Place of(const WorkSite& site);
};

// train.py:57, relative to the working directory if it lies below it.
std::string file_and_line(const Frame& frame);

}  // namespace nanwatch
