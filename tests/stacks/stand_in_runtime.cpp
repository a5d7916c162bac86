// Stands in for a statically linked CUDA runtime: no line information, and helpers with ordinary names.
// Each launch and memset prints its site.
#include <cuda_runtime_api.h>

#include <cstdio>

#include "probe.h"

namespace {

[[gnu::noinline]] cudaError_t print_site() {
  std::fputs(probe_site(probe_capture()), stdout);
  return cudaSuccess;
}

}  // namespace

extern "C" {

cudaError_t cudaLaunchKernel(const void*, dim3, dim3, void**, size_t, cudaStream_t) {
  return print_site();
}

cudaError_t __cudaLaunchKernel(void*, dim3, dim3, void**, size_t, cudaStream_t) {
  return print_site();
}

cudaError_t cudaMemset(void*, int, size_t) {
  return print_site();
}

cudaError_t cudaMalloc(void**, size_t) {
  return print_site();
}

// What nvcc's generated code calls besides. None of it needs its arguments here.
int __cudaPushCallConfiguration() {
  return 0;
}
int __cudaPopCallConfiguration() {
  return 0;
}
int __cudaGetKernel() {
  return 0;
}
void* __cudaRegisterFatBinary() {
  return nullptr;
}
void __cudaRegisterFatBinaryEnd() {}
void __cudaRegisterFunction() {}
void __cudaUnregisterFatBinary() {}
void __cudaInitModule() {}
}
