// Turns return addresses into frames, and decides which of them are the user's.
#pragma once

#include <cstdint>
#include <vector>

#include "stacks/frame.h"

namespace nanwatch::stacks {

std::vector<Frame> symbolize(const std::vector<uintptr_t>& return_addresses);

// So that a forked child never inherits the symbolizer locked. Call it once.
void hold_symbolizer_across_forks();

}  // namespace nanwatch::stacks
