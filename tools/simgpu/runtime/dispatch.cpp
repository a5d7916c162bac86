#include "runtime/dispatch.h"

#include <atomic>
#include <cstdlib>
#include <utility>
#include <vector>

#include "common/driver_link.h"
#include "common/error_text.h"
#include "enum_names.h"
#include "runtime/registry.h"
#include "runtime_api.h"

namespace simgpu {
namespace {

// Per-thread entry points date from CUDA 7.0, so they are asked for by that version at least.
constexpr int kFirstPerThreadVersion = 7000;

struct Primary {
  std::atomic<CUcontext> context = nullptr;
  std::atomic<bool> was_reset = false;
};

struct Runtime {
  DriverLink link;
  Tracer* tracer = find_tracer(link.library);
  DriverCalls legacy;
  DriverCalls per_thread;
  bool complete = true;

  Runtime() {
#define X(name, version)                                                                         \
  complete &= link.fetch(legacy.name, "cu" #name, version);                                      \
  complete &= link.fetch(per_thread.name, "cu" #name, std::max(version, kFirstPerThreadVersion), \
                         CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    SIMGPU_DRIVER_CALLS(X)
#undef X
  }
};

constexpr int kMaxDevices = 16;
Primary primaries[kMaxDevices];
std::atomic<bool> unloading = false;
std::atomic<bool> any_reset = false;
thread_local cudaError_t last_error = cudaSuccess;
thread_local bool per_thread_stream = false;
thread_local int open_calls = 0;

const Runtime& runtime() {
  static const auto* const instance = new Runtime;
  return *instance;
}

void release_contexts() {
  unloading = true;
  // exit() was called from a signal handler, and the interrupted call may hold the driver's lock.
  if (open_calls > 0) return;
  for (int device = 0; device < kMaxDevices; ++device) {
    if (primaries[device].context) runtime().legacy.DevicePrimaryCtxRelease(device);
  }
}

bool is_sticky(cudaError_t error) {
  return error == cudaErrorIllegalAddress || error == cudaErrorLaunchTimeout ||
         (error >= cudaErrorAssert && error <= cudaErrorLaunchFailure &&
          error != cudaErrorHostMemoryAlreadyRegistered && error != cudaErrorHostMemoryNotRegistered);
}

void get_entry_point(const char* symbol, void** function, int version, unsigned long long flags,
                     cudaDriverEntryPointQueryResult* outcome) {
  driver();
  if (flags == cudaEnableDefault && per_thread_stream) flags = cudaEnablePerThreadDefaultStream;
  check(
      runtime().link.resolve(symbol, function, version, flags, as<CUdriverProcAddressQueryResult>(outcome)));
}

}  // namespace

cudaError_t dispatch(const EntryPoint& entry, const void* parameters, const void* kernel, CallBody body) {
  Tracer::Call call{CUPTI_CB_DOMAIN_RUNTIME_API, entry, parameters,
                    kernel ? registered_name(kernel) : nullptr};
  const auto run = [&] {
    per_thread_stream = entry.per_thread_stream;
    ++open_calls;
    call.status = status_of<int>(body);
    --open_calls;
  };
  if (Tracer* tracer = runtime().tracer) {
    tracer->trace(call, run);
  } else {
    run();
  }
  const auto status = static_cast<cudaError_t>(call.status);
  if (status != cudaSuccess && status != cudaErrorNotReady) last_error = status;
  return status;
}

const DriverCalls& driver() {
  require(runtime().complete, cudaErrorInsufficientDriver);
  require(!unloading, cudaErrorCudartUnloading);
  static const CUresult initialised = [] {
    const CUresult status = runtime().legacy.Init(0);
    if (status == CUDA_SUCCESS) std::atexit(release_contexts);
    return status;
  }();
  check(initialised);
  return per_thread_stream ? runtime().per_thread : runtime().legacy;
}

const DriverCalls& in_context() {
  const DriverCalls& calls = driver();
  CUcontext current = nullptr;
  check(calls.CtxGetCurrent(&current));
  if (!current) check(calls.CtxSetCurrent(primary_context(0)));
  if (any_reset) {
    for (int device = 0; device < kMaxDevices; ++device) {
      if (current && primaries[device].context == current) primary_context(device);
    }
  }
  return calls;
}

CUcontext primary_context(int device) {
  require(device >= 0 && device < kMaxDevices, cudaErrorInvalidDevice);
  Primary& primary = primaries[device];
  if (!primary.context || primary.was_reset) {
    CUcontext context = nullptr;
    check(driver().DevicePrimaryCtxRetain(&context, device));
    // The runtime holds one reference, however often and on however many threads this happens.
    if (primary.context.exchange(context)) check(driver().DevicePrimaryCtxRelease(device));
    primary.was_reset = false;
  }
  return primary.context;
}

void reset_primary_context(int device) {
  check(driver().DevicePrimaryCtxReset(device));
  primaries[device].was_reset = any_reset = true;
  last_error = cudaSuccess;
}

bool is_unloading() {
  return unloading;
}

namespace api {

void cudaRuntimeGetVersion(int* version) {
  deref(version) = kRuntimeVersion;
}

void cudaDriverGetVersion(int* version) {
  deref(version) = 0;
  if (runtime().complete) check(runtime().legacy.DriverGetVersion(version));
}

void cudaGetDriverEntryPoint(const char* symbol, void** function, unsigned long long flags,
                             cudaDriverEntryPointQueryResult* outcome) {
  get_entry_point(symbol, function, kRuntimeVersion, flags, outcome);
}

void cudaGetDriverEntryPointByVersion(const char* symbol, void** function, unsigned version,
                                      unsigned long long flags, cudaDriverEntryPointQueryResult* outcome) {
  get_entry_point(symbol, function, version, flags, outcome);
}

}  // namespace api

SIMGPU_EXPORT cudaError_t cudaPeekAtLastError() {
  return last_error;
}

SIMGPU_EXPORT cudaError_t cudaGetLastError() {
  return is_sticky(last_error) ? last_error : std::exchange(last_error, cudaSuccess);
}

SIMGPU_EXPORT const char* cudaGetErrorName(cudaError_t error) {
  const char* name = runtime_error_name(error);
  return name ? name : "unrecognized error code";
}

SIMGPU_EXPORT const char* cudaGetErrorString(cudaError_t error) {
  return error_text(error) ? error_text(error) : cudaGetErrorName(error);
}

}  // namespace simgpu
