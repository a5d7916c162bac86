// Turns return addresses into frames, and decides which of them are the user's.
#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "stacks/frame.h"

namespace nanwatch::stacks {

std::vector<Frame> symbolize(const std::vector<uintptr_t>& return_addresses);

// For fork() alone.
std::mutex& symbolizer_mutex();

}  // namespace nanwatch::stacks
