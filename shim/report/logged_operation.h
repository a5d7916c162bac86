// A piece of the program's work, as events name it.
#pragma once

#include <optional>
#include <string>

#include "stacks/stacks.h"

namespace nanwatch {

struct LoggedOperation {
  std::string op;                     // the operator, or else the NVTX range, or else the kernel
  std::string node;                   // in a backward pass, the gradient formula that was running
  std::optional<Frame> site;          // the user's line
  std::optional<Frame> library_site;  // the line inside an installed library that it led to
};

}  // namespace nanwatch
