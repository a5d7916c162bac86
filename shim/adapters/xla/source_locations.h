// Reads the Python stacks that XLA prints for an instruction. They form a tree, with a dash for each level:
//
//   - train.py:14:17[step]
//   -- train.py:8:15[loss] jit(step)/jvp()/sqrt
//
// The outer frames that a whole program shares are printed apart, with no dashes.
#pragma once

#include <string_view>
#include <vector>

#include "stacks/frame.h"

namespace nanwatch::xla {

// Cuts a tree down to the lines that lead to one of its leaves, without the names of operators. So two
// instructions of one expression give equal texts.
std::string one_stack_in(std::string_view tree);

// The frames of such a stack, innermost first.
std::vector<Frame> frames_of(std::string_view shared_frames, std::string_view stack);

}  // namespace nanwatch::xla
