/* Exports the driver's functions as TensorFlow does: each loads the driver when it is first called.
   TEST_STUBS says how they find the real ones: dlsym, cuGetProcAddress, or unseen, which no preload can tell.
 */
#define _GNU_SOURCE
#include <cuda.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

int stub_calls = 0;

static void* real_function(const char* name, const char* symbol) {
  const char* const way = getenv("TEST_STUBS");
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!driver) return NULL;
  if (strcmp(way, "dlsym") == 0) return dlsym(driver, symbol);
  if (strcmp(way, "unseen") == 0) {
    __typeof__(&dlsym) own = dlvsym(dlopen("libdl.so.2", RTLD_NOW), "dlsym", "GLIBC_2.2.5");
    return own(driver, symbol);
  }
  void* function = NULL;
  ((__typeof__(&cuGetProcAddress))dlsym(driver, "cuGetProcAddress_v2"))(name, &function, 12000, 0, NULL);
  return function;
}

/* The quoted name is expanded first, so that it has the suffix that cuda.h gives it. */
#define QUOTED(name) #name
#define STUB(name, parameters, ...)                                         \
  CUresult name parameters {                                                \
    static __typeof__(&name) real;                                          \
    if (!real) real = real_function(#name, QUOTED(name));                   \
    ++stub_calls;                                                           \
    return real ? real(__VA_ARGS__) : CUDA_ERROR_SHARED_OBJECT_INIT_FAILED; \
  }

STUB(cuInit, (unsigned flags), flags)
STUB(cuGetProcAddress, (const char* name, void** to, int v, cuuint64_t f, CUdriverProcAddressQueryResult* r),
     name, to, v, f, r)
STUB(cuDevicePrimaryCtxRetain, (CUcontext * context, CUdevice device), context, device)
STUB(cuCtxSetCurrent, (CUcontext context), context)
STUB(cuModuleLoadData, (CUmodule * module, const void* image), module, image)
STUB(cuModuleGetFunction, (CUfunction * function, CUmodule module, const char* name), function, module, name)
STUB(cuMemAlloc, (CUdeviceptr * address, size_t bytes), address, bytes)
STUB(cuMemcpyDtoH, (void* to, CUdeviceptr from, size_t bytes), to, from, bytes)
STUB(cuLaunchKernel,
     (CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
      unsigned shared, CUstream stream, void** arguments, void** extra),
     f, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra)

/* These have found no library to load. Their statuses are ones that nothing else would give. */
int cuptiFinalize(void) {
  return 101;
}
int cublasCreate_v2(void** handle) {
  *handle = NULL;
  return 102;
}
int cudnnCreate(void** handle) {
  *handle = NULL;
  return 103;
}
int ncclGroupStart(void) {
  return 104;
}
