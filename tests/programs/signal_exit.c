/* Launches until a signal's handler calls exit(), after as many microseconds as the argument says.
 * It does without the CUDA runtime, whose exit handlers can deadlock such a program by themselves. */
#include <cuda.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static const char kPtx[] =
    ".version 7.0\n.target sm_75\n.address_size 64\n"
    ".visible .entry fill(.param .u64 out) {\n"
    "  .reg .u64 %p; ld.param.u64 %p, [out]; st.global.f32 [%p], 0f3F800000; ret;\n"
    "}\n";

/* By the name that cuda.h gives a function, version suffix included. Each is looked up once, since exit()
 * needs the lock that dlsym takes. */
#define NAME(name) #name
#define CU(name, ...)                                                       \
  do {                                                                      \
    static __typeof__(&name) function;                                      \
    if (!function) function = (__typeof__(&name))dlsym(driver, NAME(name)); \
    if (function(__VA_ARGS__) != CUDA_SUCCESS) return 1;                    \
  } while (0)

static void leave(int signal) {
  (void)signal;
  exit(7);
}

int main(int count, char** words) {
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (count != 2 || !driver) return 2;
  CUcontext context;
  CUmodule module;
  CUfunction fill;
  CUdeviceptr out;
  void* arguments[] = {&out};
  CU(cuInit, 0);
  CU(cuDevicePrimaryCtxRetain, &context, 0);
  CU(cuCtxSetCurrent, context);
  CU(cuModuleLoadData, &module, kPtx);
  CU(cuModuleGetFunction, &fill, module, "fill");
  CU(cuMemAlloc, &out, sizeof(float));
  signal(SIGALRM, leave);
  for (long launches = 0;; ++launches) {
    CU(cuLaunchKernel, fill, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL);
    CU(cuStreamSynchronize, NULL);
    if (launches == 3) ualarm(atoi(words[1]), 0);
  }
}
