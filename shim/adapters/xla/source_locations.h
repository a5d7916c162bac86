// Reads the Python stacks that XLA prints for an instruction. They form a tree, with a dash for each level:
//
//   - train.py:14:17[step]
//   -- train.py:8:15[loss] jit(step)/jvp()/sqrt
//
// The outer frames that a whole program shares are printed apart, with no dashes.
#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "stacks/frame.h"

namespace nanwatch::xla {

// Cuts a tree down to the lines that lead to one of its leaves, without the names of operators. So two
// instructions of one expression give equal texts.
std::string one_stack_in(std::string_view tree);

// JAX expands some operators, such as x**-2, once for each program. Each use then has its own frames,
// followed by those of the first use, which so ends in the same place twice. This gives those last frames, or
// nothing.
std::string_view repeated_tail_of(std::string_view stack);
// Drops such frames from any use.
std::string_view without_tail(std::string_view stack, const std::set<std::string_view>& tails);

// The frames of a stack, innermost first.
std::vector<Frame> frames_of(std::string_view shared_frames, std::string_view stack);

}  // namespace nanwatch::xla
