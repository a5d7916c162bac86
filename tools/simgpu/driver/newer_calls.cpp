// Calls of CUDA 13.1 and 13.2, which generate.py cannot find in the headers of 13.0. They are exported by
// name only: cuGetProcAddress knows no version above that of the headers.
#include "driver/dispatch.h"
#include "driver/state.h"
#include "driver_api.h"

namespace {

// CUPTI is not told of them.
CUresult dispatch_newer(const char* name, simgpu::CallBody body) {
  return simgpu::dispatch({.name = name}, nullptr, nullptr, body);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

CUresult cuLaunchHostFunc_v2(CUstream stream, CUhostFn function, void* user_data, unsigned /*sync_mode*/) {
  return dispatch_newer(__func__, [&] { simgpu::api::cuLaunchHostFunc(stream, function, user_data); });
}

CUresult cuMemcpyWithAttributesAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                                     CUmemcpyAttributes* attributes, CUstream stream) {
  return dispatch_newer(__func__, [&] {
    size_t first = 0;
    simgpu::api::cuMemcpyBatchAsync_v2(&to, &from, &bytes, 1, attributes, &first, 1, stream);
  });
}

CUresult cuMemcpy3DWithAttributesAsync(CUDA_MEMCPY3D_BATCH_OP* copy, unsigned long long flags,
                                       CUstream stream) {
  return dispatch_newer(__func__, [&] { simgpu::api::cuMemcpy3DBatchAsync_v2(1, copy, flags, stream); });
}

}  // extern "C"
#pragma GCC visibility pop
