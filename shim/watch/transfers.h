// Copies and memsets: they are writes, and a copy to the host is where a value can escape.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <span>

#include "watch/call.h"

namespace nanwatch {

// One side of a copy, or the target of a memset.
struct Area {
  uint64_t address = 0;  // 0 for a CUDA array, which is not followed
  uint64_t pitch = 0;
};

struct Transfer {
  Area destination;
  Area source;
  uint64_t width = 0;  // in bytes
  uint64_t height = 1;
};

// A blocking copy has no stream of its own: pass call.stream().
void watch_copies(Call& call, std::span<const Transfer> transfers, CUstream stream, bool is_blocking);

// `pattern` is the value, repeated to fill 32 bits.
void watch_memset(Call& call, const Transfer& transfer, uint32_t pattern, CUstream stream);

// Before a copy of which it is not known what it writes.
void watch_opaque_copy(Call& call, CUstream stream);

}  // namespace nanwatch
