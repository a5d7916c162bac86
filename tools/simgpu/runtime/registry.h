// The kernels and variables that nvcc's start-up code registers. Their code is loaded on first use.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <utility>

namespace simgpu {

// These take a kernel's host function, or a handle that is returned unchanged.
CUkernel kernel_of(const void* function);
CUfunction function_of(const void* function);

// Null if the function is not registered.
const char* registered_name(const void* function);

// The device address and size of a __device__ or __constant__ variable.
std::pair<CUdeviceptr, size_t> variable_of(const void* symbol);

}  // namespace simgpu
