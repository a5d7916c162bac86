// Where libcudart.so.11.0 differs from libcudart.so.12.
#include <cstddef>
#include <cstring>

#include "runtime/old_abi.h"
#include "runtime/properties.h"
#include "runtime_api.h"

namespace simgpu {

const int kRuntimeVersion = 11060;

// CUDA 12 only added fields at the end.
SIMGPU_OLD_ABI(cudaGetDeviceProperties, (std::byte * properties, int device)) {
  constexpr size_t kBytes = offsetof(OldDeviceProperties, hostRegisterSupported);
  static_assert(kBytes == 728);
  return old_call("cudaGetDeviceProperties", [&] {
    OldDeviceProperties all;
    fill_properties(all, device);
    std::memcpy(&deref(properties), &all, kBytes);
  });
}

SIMGPU_OLD_ABI(cudaStreamGetCaptureInfo,
               (cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id)) {
  return old_call("cudaStreamGetCaptureInfo", [&] {
    api::cudaStreamGetCaptureInfo(stream, status, id, nullptr, nullptr, nullptr, nullptr);
  });
}

SIMGPU_OLD_ABI(cudaGraphInstantiate,
               (cudaGraphExec_t * executable, cudaGraph_t graph, cudaGraphNode_t*, char*, size_t)) {
  return old_call("cudaGraphInstantiate", [&] { api::cudaGraphInstantiate(executable, graph, 0); });
}

SIMGPU_OLD_ABI(cudaGraphExecUpdate, (cudaGraphExec_t executable, cudaGraph_t graph,
                                     cudaGraphNode_t* error_node, cudaGraphExecUpdateResult* result)) {
  cudaGraphExecUpdateResultInfo info{};
  const cudaError_t status =
      old_call("cudaGraphExecUpdate", [&] { api::cudaGraphExecUpdate(executable, graph, &info); });
  set_optional(error_node, info.errorNode);
  set_optional(result, info.result);
  return status;
}

}  // namespace simgpu
