// The driver twice over: as a program gets it, and behind nanwatch's back. Both are timed in one process.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <chrono>

// X(base name, version)
#define BENCHMARK_CALLS(X)          \
  X(cuInit, 2000)                   \
  X(cuDevicePrimaryCtxRetain, 7000) \
  X(cuCtxSetCurrent, 4000)          \
  X(cuModuleLoad, 2000)             \
  X(cuModuleGetFunction, 2000)      \
  X(cuMemAlloc, 3020)               \
  X(cuMemFree, 3020)                \
  X(cuMemsetD8, 3020)               \
  X(cuMemcpyDtoDAsync, 3020)        \
  X(cuStreamCreate, 2000)           \
  X(cuStreamSynchronize, 2000)      \
  X(cuLaunchKernel, 4000)

struct Api {
  PFN_cuGetProcAddress_v12000 resolve = nullptr;
#define X(name, version) PFN_##name##_v##version name##_fn = nullptr;
  BENCHMARK_CALLS(X)
#undef X
};

const Api& watched();
const Api& bare();

// Ends the program if a call has failed.
void check(CUresult status);
// Makes the context current on this thread.
CUfunction kernel_named(const char* name);
CUdeviceptr zeros(size_t bytes);
CUstream new_stream();

template <class Work>
double seconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}
