// The driver calls that nanwatch makes itself. They are looked up, never linked, and at fixed versions:
// the version selects the ABI, and one above the driver's own is an error.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

// X(base name, version). An entry that the driver lacks stays null.
#define NANWATCH_DRIVER_CALLS(X)              \
  X(cuGetErrorName, 6000)                     \
  X(cuDeviceGetAttribute, 2000)               \
  X(cuCtxGetCurrent, 4000)                    \
  X(cuCtxGetDevice, 2000)                     \
  X(cuCtxPushCurrent, 4000)                   \
  X(cuCtxPopCurrent, 4000)                    \
  X(cuStreamGetCtx, 9020)                     \
  X(cuStreamGetCaptureInfo, 11030)            \
  X(cuStreamQuery, 2000)                      \
  X(cuStreamSynchronize, 2000)                \
  X(cuThreadExchangeStreamCaptureMode, 10010) \
  X(cuModuleLoadData, 2000)                   \
  X(cuModuleGetFunction, 2000)                \
  X(cuModuleGetGlobal, 3020)                  \
  X(cuLibraryGetGlobal, 12000)                \
  X(cuLibraryGetManaged, 12000)               \
  X(cuFuncGetAttribute, 2020)                 \
  X(cuFuncGetName, 12030)                     \
  X(cuFuncGetParamInfo, 12040)                \
  X(cuFuncLoad, 12040)                        \
  X(cuFuncGetModule, 11000)                   \
  X(cuKernelGetLibrary, 12050)                \
  X(cuDevicePrimaryCtxGetState, 7000)         \
  X(cuMemcpyDtoHAsync, 3020)                  \
  X(cuKernelGetName, 12030)                   \
  X(cuKernelGetParamInfo, 12040)              \
  X(cuMemGetAddressRange, 3020)               \
  X(cuPointerGetAttribute, 4000)              \
  X(cuMemAlloc, 3020)                         \
  X(cuMemGetInfo, 3020)                       \
  X(cuMemHostRegister, 6050)                  \
  X(cuMemHostGetDevicePointer, 3020)          \
  X(cuMemsetD8Async, 3020)                    \
  X(cuStreamCreate, 2000)                     \
  X(cuStreamDestroy, 4000)                    \
  X(cuGraphGetNodes, 10000)                   \
  X(cuGraphNodeGetType, 10000)                \
  X(cuGraphKernelNodeGetParams, 12000)        \
  X(cuGraphNodeGetDependencies, 12030)        \
  X(cuGraphNodeGetDependentNodes, 12030)      \
  X(cuLaunchKernel, 4000)

namespace nanwatch {

// Stream 0 means the legacy stream in all of these; pass CU_STREAM_PER_THREAD for the other.
struct Driver {
#define X(name, version) PFN_##name##_v##version name##_fn = nullptr;
  NANWATCH_DRIVER_CALLS(X)
#undef X

  static Driver load(PFN_cuGetProcAddress_v12000 resolve) {
    Driver driver;
#define X(name, version)                                                                                  \
  resolve(#name, reinterpret_cast<void**>(&driver.name##_fn), version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, \
          nullptr);
    NANWATCH_DRIVER_CALLS(X)
#undef X
    return driver;
  }
};

}  // namespace nanwatch
