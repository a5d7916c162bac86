// The path from an exported runtime function to its definition in namespace api, and on to the driver.
#pragma once

#include <cuda_runtime_api.h>

#include "common/failure.h"
#include "common/tracer.h"
#include "runtime/driver_calls.h"

#define SIMGPU_EXPORT extern "C" [[gnu::visibility("default")]]

namespace simgpu {

// The one thing that the shared objects of libcudart.so.12 and .13 are told apart by, such as 13000.
extern const int kRuntimeVersion;

// `kernel` is the function that the call launches, if any.
cudaError_t dispatch(const EntryPoint& entry, const void* parameters, const void* kernel, CallBody body);

// The entry points for the current call's kind of default stream. The first initialises the driver, and
// the second also makes sure that the thread has a context.
const DriverCalls& driver();
const DriverCalls& in_context();

CUcontext primary_context(int device);
void reset_primary_context(int device);

bool is_unloading();

template <typename T>
T& deref(T* pointer) {
  require(pointer != nullptr, cudaErrorInvalidValue);
  return *pointer;
}

inline CUdeviceptr address(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

// For the many runtime types that are laid out like their driver twins.
template <typename Twin, typename T>
Twin* as(T* pointer) {
  static_assert(sizeof(Twin) == sizeof(T));
  return reinterpret_cast<Twin*>(pointer);
}

}  // namespace simgpu
