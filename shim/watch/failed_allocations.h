// Frameworks fail to allocate and retry as a matter of course, so a failure is followed until it is settled.
#pragma once

#include <cstdint>

#include "failures/shortage.h"
#include "watch/call.h"

namespace nanwatch {

enum class Memory : uint8_t { device, pinned };

// Makes the call, and reports if memory ran out. Returns whether it succeeded.
bool watch_allocation(Call& call, uint64_t bytes, Memory memory = Memory::device);

// PyTorch's allocator has found a block, or has given up.
void on_block_found(Session& session, uint64_t bytes);
void on_cache_exhausted(Session& session, int device, uint64_t bytes, Shortage::Cache cache);

// The program is giving up, so a failure that was waiting for a retry is reported now.
void settle_failed_allocation(Session& session);

}  // namespace nanwatch
