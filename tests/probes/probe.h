// What the probe programs share. Each prints its findings as `name=value` lines, and judges nothing.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>

// Says that the probe cannot run here.
[[noreturn]] inline void skip(const char* reason) {
  std::printf("skip=%s\n", reason);
  std::exit(0);
}

inline void report(const char* name, double value) {
  std::printf("%s=%.10g\n", name, value);
  std::fflush(stdout);
}

inline void require_success(int status, const char* call) {
  if (status == 0) return;
  std::fprintf(stderr, "%s failed with %d\n", call, status);
  std::exit(1);
}

inline void* library_symbol(const char* soname, const char* name) {
  void* library = dlopen(soname, RTLD_LAZY);
  void* symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (symbol == nullptr) skip(dlerror());
  return symbol;
}

#define CHECK(call) require_success(call, #call)
#define SPELLING(name) #name
// A vendor's function, by the name that its header gives it, version suffix included.
#define FROM(soname, name) reinterpret_cast<decltype(&name)>(library_symbol(soname, SPELLING(name)))
#define DRIVER(name) FROM("libcuda.so.1", name)

inline double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline const char* argument(int argc, char** argv, int index) {
  if (index < argc) return argv[index];
  std::fprintf(stderr, "%s needs argument %d; test_probes.py shows how it is run\n", argv[0], index);
  std::exit(2);
}

inline long number_argument(int argc, char** argv, int index) {
  return std::strtol(argument(argc, argv, index), nullptr, 10);
}

template <typename T>
T* device_zeros(size_t count) {
  T* memory = nullptr;
  CHECK(cudaMalloc(&memory, count * sizeof(T)));
  CHECK(cudaMemset(memory, 0, count * sizeof(T)));
  CHECK(cudaStreamSynchronize(nullptr));
  return memory;
}

inline cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

#ifdef __CUDACC__
__device__ inline void spin(long cycles) {
  for (const long start = clock64(); clock64() - start < cycles;) {
  }
}
#endif
