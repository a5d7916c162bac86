// Where libcudart.so.12 differs from the CUDA 13 headers. These replace generated entry points, which are
// weak.
#include <cupti_runtime_cbid.h>

#include "runtime/dispatch.h"
#include "runtime/properties.h"
#include "runtime_api.h"

namespace simgpu {

const int kRuntimeVersion = 12090;

namespace {

// The fields that are never set are run together as `unset`.
struct DeviceProperties {
  char name[256];
  cudaUUID_t uuid;
  int unset1[3];
  size_t totalGlobalMem, sharedMemPerBlock;
  int regsPerBlock, warpSize;
  size_t memPitch;
  int maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3], clockRate;
  size_t totalConstMem;
  int major, minor;
  size_t textureAlignment, texturePitchAlignment;
  int deviceOverlap, multiProcessorCount, unset2[2], canMapHostMemory, unset3[41];
  size_t surfaceAlignment;
  int concurrentKernels, ECCEnabled, pciBusID, unset4[3], asyncEngineCount, unifiedAddressing;
  int memoryClockRate, memoryBusWidth, l2CacheSize, persistingL2CacheMaxSize, maxThreadsPerMultiProcessor;
  int streamPrioritiesSupported, unset5[2];
  size_t sharedMemPerMultiprocessor;
  int regsPerMultiprocessor, managedMemory, unset6[5], concurrentManagedAccess, unset7[2];
  int cooperativeLaunch, cooperativeMultiDeviceLaunch;
  size_t sharedMemPerBlockOptin;
  int unset8[2], maxBlocksPerMultiProcessor, accessPolicyMaxWindowSize;
  size_t reservedSharedMemPerBlock;
  int hostRegisterSupported, unset9[3], memoryPoolsSupported, unset10[70];
};
static_assert(sizeof(DeviceProperties) == 1032);

// The CUDA 13 headers have no parameter structs for these, so CUPTI is told of them under no id.
cudaError_t call(const char* name, CallBody body) {
  return dispatch({name, CUPTI_RUNTIME_TRACE_CBID_INVALID}, nullptr, nullptr, body);
}

}  // namespace

#define SIMGPU_OLD_ABI(symbol, parameters)                            \
  SIMGPU_EXPORT cudaError_t old_##symbol parameters __asm__(#symbol); \
  cudaError_t old_##symbol parameters

SIMGPU_OLD_ABI(cudaGetDeviceProperties_v2, (void* properties, int device)) {
  return call("cudaGetDeviceProperties",
              [&] { fill_properties(deref(static_cast<DeviceProperties*>(properties)), device); });
}

SIMGPU_OLD_ABI(cudaStreamGetCaptureInfo_v2,
               (cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id,
                cudaGraph_t* graph, const cudaGraphNode_t** dependencies, size_t* count)) {
  return ::cudaStreamGetCaptureInfo(stream, status, id, graph, dependencies, nullptr, count);
}

SIMGPU_OLD_ABI(cudaGraphNodeGetDependencies,
               (cudaGraphNode_t node, cudaGraphNode_t* dependencies, size_t* count)) {
  return call("cudaGraphNodeGetDependencies",
              [&] { api::cudaGraphNodeGetDependencies(node, dependencies, nullptr, count); });
}

SIMGPU_OLD_ABI(cudaGraphGetEdges,
               (cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to, size_t* count)) {
  return call("cudaGraphGetEdges", [&] { api::cudaGraphGetEdges(graph, from, to, nullptr, count); });
}

SIMGPU_OLD_ABI(cudaGraphAddDependencies,
               (cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to, size_t count)) {
  return call("cudaGraphAddDependencies",
              [&] { api::cudaGraphAddDependencies(graph, from, to, nullptr, count); });
}

SIMGPU_OLD_ABI(cudaStreamUpdateCaptureDependencies,
               (cudaStream_t stream, cudaGraphNode_t* dependencies, size_t count, unsigned flags)) {
  return call("cudaStreamUpdateCaptureDependencies",
              [&] { api::cudaStreamUpdateCaptureDependencies(stream, dependencies, nullptr, count, flags); });
}

SIMGPU_OLD_ABI(cudaMemPrefetchAsync, (const void* pointer, size_t bytes, int device, cudaStream_t stream)) {
  const cudaMemLocation location{
      device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, device};
  return call("cudaMemPrefetchAsync",
              [&] { api::cudaMemPrefetchAsync(pointer, bytes, location, 0, stream); });
}

}  // namespace simgpu
