#include "tools/nanwatch/doctor/probe.h"

#include <cuda.h>
#include <dlfcn.h>

#include <cstdio>

#include "tools/nanwatch/failure.h"

namespace nanwatch {
namespace {

// Divides a value by itself. Any driver that can load the scan kernel can load this.
constexpr const char* kPlantedPtx = R"(
.version 6.3
.target sm_60
.address_size 64
.visible .entry planted_nan(.param .u64 value) {
  .reg .f32 %f<3>;
  .reg .b64 %rd<3>;
  ld.param.u64 %rd1, [value];
  cvta.to.global.u64 %rd2, %rd1;
  ld.global.f32 %f1, [%rd2];
  div.rn.f32 %f2, %f1, %f1;
  st.global.f32 [%rd2], %f2;
  ret;
}
)";

void* open_library(const std::string& name) {
  void* const library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) throw Failure(kAnswerIsNo, dlerror());
  return library;
}

template <class Function>
Function* find(void* library, const char* symbol) {
  void* const address = dlsym(library, symbol);
  if (!address) throw Failure(kAnswerIsNo, std::string("the library lacks ") + symbol);
  return reinterpret_cast<Function*>(address);
}

void check(void* driver, const char* function, CUresult result) {
  if (result == CUDA_SUCCESS) return;
  const char* name = nullptr;
  find<decltype(cuGetErrorName)>(driver, "cuGetErrorName")(result, &name);
  throw Failure(kAnswerIsNo, std::string(function) + " returned " + (name ? name : std::to_string(result)));
}

// In two stages, so that cuda.h first adds a function's _v2.
#define SYMBOL_OF(function) #function
#define CALL(driver, function, ...) \
  check(driver, #function, find<decltype(function)>(driver, SYMBOL_OF(function))(__VA_ARGS__))

void* open_driver() {
  void* const driver = open_library("libcuda.so.1");
  CALL(driver, cuInit, 0);
  return driver;
}

void describe_driver() {
  void* const driver = open_driver();
  int version = 0;
  int count = 0;
  CALL(driver, cuDriverGetVersion, &version);
  CALL(driver, cuDeviceGetCount, &count);
  std::printf("CUDA %d.%d\n", version / 1000, version % 1000 / 10);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice device = 0;
    char name[256] = {};
    CALL(driver, cuDeviceGet, &device, ordinal);
    CALL(driver, cuDeviceGetName, name, sizeof name - 1, device);
    std::puts(name);
  }
}

void describe_cudnn() {
  void* library = dlopen("libcudnn.so.8", RTLD_NOW | RTLD_LOCAL);
  if (!library) library = open_library("libcudnn.so.9");
  const size_t version = find<size_t()>(library, "cudnnGetVersion")();
  const size_t per_major = version >= 90000 ? 10000 : 1000;
  std::printf("%zu.%zu.%zu\n", version / per_major, version % per_major / 100, version % 100);
}

// Under the library this never returns: the last copy is an escape.
void plant_nan(int ordinal) {
  void* const driver = open_driver();
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  CUdeviceptr address = 0;
  float value = 0;
  void* parameters[] = {&address};
  CALL(driver, cuDeviceGet, &device, ordinal);
  CALL(driver, cuDevicePrimaryCtxRetain, &context, device);
  CALL(driver, cuCtxSetCurrent, context);
  CALL(driver, cuModuleLoadData, &module, kPlantedPtx);
  CALL(driver, cuModuleGetFunction, &kernel, module, kPlantedKernel);
  CALL(driver, cuMemAlloc, &address, sizeof value);
  CALL(driver, cuMemcpyHtoD, address, &value, sizeof value);
  CALL(driver, cuLaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, parameters, nullptr);
  CALL(driver, cuMemcpyDtoH, &value, address, sizeof value);
}

}  // namespace

int perform(const ProbeRequest& request) {
  switch (request.what) {
    case ProbeRequest::What::driver:
      describe_driver();
      break;
    case ProbeRequest::What::cudnn:
      describe_cudnn();
      break;
    case ProbeRequest::What::library:
      open_library(request.argument);
      break;
    case ProbeRequest::What::plant:
      plant_nan(std::stoi(request.argument));
      break;
  }
  return 0;
}

}  // namespace nanwatch
