#pragma once

#include <cuda.h>

#include "driver/graph.h"

namespace simgpu {

Operation copy_node(const CUDA_MEMCPY3D& description);
Operation fill_node(const CUDA_MEMSET_NODE_PARAMS& fill);

// Whether a range lies in one allocation, or in adjacent mappings of virtual memory.
bool is_allocated(uint64_t address, uint64_t bytes);

}  // namespace simgpu
