// The C++ half of a stack, as return addresses.
#pragma once

#include <cstdint>
#include <vector>

namespace nanwatch::stacks {

// Interns the calling thread's return addresses, from `innermost` outwards, and returns their id.
uint32_t capture_native_frames(const void* innermost);

std::vector<uintptr_t> return_addresses(uint32_t id);

}  // namespace nanwatch::stacks
