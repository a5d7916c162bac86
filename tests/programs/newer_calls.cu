// The calls that came with CUDA 13.1 and 13.2. A scenario ends with status 77 if the driver lacks its call.
#include <cuda.h>
#include <dlfcn.h>

#include "scenario.h"

template <class... Arguments>
void call(const char* symbol, Arguments... arguments) {
  void* const function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), symbol);
  if (!function) std::exit(77);
  CHECK(reinterpret_cast<CUresult (*)(Arguments...)>(function)(arguments...));
}

// Runs `copy` on four numbers from the device to the host. One of them is a NaN.
template <class Copy>
void download_a_nan(Copy copy) {
  cudaStream_t stream;
  float* host = nullptr;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaMallocHost(&host, 4 * sizeof(float)));
  float* const out = allocate<float>(4);
  root<<<1, 32, 0, stream>>>(out, one_negative(), 4);  // @born
  copy(reinterpret_cast<CUdeviceptr>(host), reinterpret_cast<CUdeviceptr>(out), stream);
  CHECK(cudaStreamSynchronize(stream));
  std::printf("%g\n", host[2]);
}

void copy_flat(CUdeviceptr to, CUdeviceptr from, CUstream stream) {
  CUmemcpyAttributes attributes{.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  call("cuMemcpyWithAttributesAsync", to, from, 4 * sizeof(float), &attributes, stream);
}

void copy_3d(CUdeviceptr to, CUdeviceptr from, CUstream stream) {
  CUDA_MEMCPY3D_BATCH_OP copy{.src = {CU_MEMCPY_OPERAND_TYPE_POINTER, {.ptr = {from}}},
                              .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, {.ptr = {to}}},
                              .extent = {2 * sizeof(float), 2, 1},
                              .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  call("cuMemcpy3DWithAttributesAsync", &copy, 0ULL, stream);
}

// The NaN is overwritten before anything reads it. Were the copy not seen, it would seem to reach the host.
template <class Copy>
void overwrite_a_nan(Copy copy) {
  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));
  float* const out = allocate<float>(4);
  float* const clean = upload({1, 2, 3, 4});
  root<<<1, 32, 0, stream>>>(out, one_negative(), 4);
  copy(reinterpret_cast<CUdeviceptr>(out), reinterpret_cast<CUdeviceptr>(clean), stream);
  print(out, 4);
}

SCENARIO(downloads_flat) {
  download_a_nan(copy_flat);
}

SCENARIO(downloads_3d) {
  download_a_nan(copy_3d);
}

SCENARIO(overwrites_flat) {
  overwrite_a_nan(copy_flat);
}

SCENARIO(overwrites_3d) {
  overwrite_a_nan(copy_3d);
}

SCENARIO(host_function) {
  twice<<<1, 32>>>(allocate<float>(4), one_negative(), 4);
  const CUhostFn say = [](void* text) { std::puts(static_cast<const char*>(text)); };
  call("cuLaunchHostFunc_v2", CUstream{}, say, "called", 0u);
  CHECK(cudaDeviceSynchronize());
}
