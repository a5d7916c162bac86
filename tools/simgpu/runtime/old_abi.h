// For where an older runtime differs from the CUDA 13 headers.
#pragma once

#include <cupti_runtime_cbid.h>

#include "runtime/dispatch.h"

// Replaces a generated entry point, which is weak.
#define SIMGPU_OLD_ABI(symbol, parameters)                            \
  SIMGPU_EXPORT cudaError_t old_##symbol parameters __asm__(#symbol); \
  cudaError_t old_##symbol parameters

namespace simgpu {

// The cudaDeviceProp of CUDA 12. The fields that are never set are run together as `unset`.
struct OldDeviceProperties {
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
static_assert(sizeof(OldDeviceProperties) == 1032);

// The CUDA 13 headers have no parameter structs for these, so CUPTI is told of them under no id.
inline cudaError_t old_call(const char* name, CallBody body) {
  return dispatch({name, CUPTI_RUNTIME_TRACE_CBID_INVALID}, nullptr, nullptr, body);
}

}  // namespace simgpu
