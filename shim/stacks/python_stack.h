// The Python half of a stack. Names and lines are copied out when a stack is first seen.
#pragma once

#include <cstdint>
#include <vector>

#include "stacks/frame.h"

namespace nanwatch::stacks {

// Interns the calling thread's Python frames, and returns their id. 0 if it has none.
uint32_t capture_python_frames();

uint32_t intern_python_frames(std::vector<Frame> frames);

std::vector<Frame> python_frames(uint32_t id);

}  // namespace nanwatch::stacks
