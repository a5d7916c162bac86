#include "benchmarks/driver.h"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

namespace {

using Dlsym = void* (*)(void*, const char*);

Api load(Dlsym look_up) {
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (!driver) check(CUDA_ERROR_NO_DEVICE);
  Api api{reinterpret_cast<PFN_cuGetProcAddress_v12000>(look_up(driver, "cuGetProcAddress_v2"))};
#define X(name, version) \
  check(api.resolve(#name, reinterpret_cast<void**>(&api.name##_fn), version, 0, nullptr));
  BENCHMARK_CALLS(X)
#undef X
  return api;
}

}  // namespace

const Api& watched() {
  static const Api api = load(dlsym);
  return api;
}

const Api& bare() {
  static const Api api =
      load(reinterpret_cast<Dlsym>(dlvsym(dlopen("libc.so.6", RTLD_NOW), "dlsym", "GLIBC_2.2.5")));
  return api;
}

void check(CUresult status) {
  if (status == CUDA_SUCCESS) return;
  std::fprintf(stderr, "a CUDA call failed with error %d\n", status);
  std::exit(1);
}

CUfunction kernel_named(const char* name) {
  static CUcontext context = nullptr;
  static const CUmodule module = [] {
    CUmodule loaded = nullptr;
    check(watched().cuInit_fn(0));
    check(watched().cuDevicePrimaryCtxRetain_fn(&context, 0));
    check(watched().cuCtxSetCurrent_fn(context));
    check(watched().cuModuleLoad_fn(
        &loaded, std::filesystem::read_symlink("/proc/self/exe").replace_filename("kernels.ptx").c_str()));
    return loaded;
  }();
  CUfunction function = nullptr;
  check(watched().cuCtxSetCurrent_fn(context));
  check(watched().cuModuleGetFunction_fn(&function, module, name));
  return function;
}

CUdeviceptr zeros(size_t bytes) {
  CUdeviceptr memory = 0;
  check(watched().cuMemAlloc_fn(&memory, bytes));
  check(watched().cuMemsetD8_fn(memory, 0, bytes));
  check(watched().cuStreamSynchronize_fn(nullptr));
  return memory;
}

CUstream new_stream() {
  CUstream stream = nullptr;
  check(watched().cuStreamCreate_fn(&stream, CU_STREAM_NON_BLOCKING));
  return stream;
}
