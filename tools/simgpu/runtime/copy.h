#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

namespace simgpu {

CUDA_MEMCPY3D describe_copy(const cudaMemcpy3DParms& parameters);

}  // namespace simgpu
