// Memory and contexts come and go. One read of memory that has gone would kill the program, so nothing is
// given back while a scan might still read it.
#pragma once

#include <cuda.h>

#include <functional>
#include <optional>

#include "memory/allocations.h"
#include "watch/call.h"

namespace nanwatch {

// After an allocation has succeeded. `stream` is that of a stream-ordered one.
void note_allocation(Call& call, Range range, Allocation::Kind kind, CUstream stream = nullptr,
                     std::optional<int> device = std::nullopt);

// Waits for the scans that read a range, and stops any that a graph would make later.
// `stream` is that of a stream-ordered free.
void end_scans_of(Call& call, Range range, CUstream stream = nullptr);

// Makes the call that frees the allocation at an address, unmaps a range, or unloads a module or library.
void watch_free(Call& call, uint64_t address, CUstream stream = nullptr);
void watch_unmap(Call& call, Range range);
void watch_unload(Call& call, const void* module);

// Makes a call that may destroy a context. `is_gone` is asked afterwards.
void watch_context_end(Call& call, CUcontext context, const std::function<bool()>& is_gone);

}  // namespace nanwatch
