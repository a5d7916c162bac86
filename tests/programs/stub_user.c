/* Reaches the GPU through stubs.c alone, as most of TensorFlow does through libtensorflow_framework. */
#define _GNU_SOURCE
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>

extern int stub_calls;
int cuptiFinalize(void);
int cublasCreate_v2(void** handle);
int cudnnCreate(void** handle);
int ncclGroupStart(void);

static const char kPtx[] =
    ".version 7.0\n.target sm_75\n.address_size 64\n"
    ".visible .entry root(.param .u64 out, .param .f32 x) {\n"
    "  .reg .u64 %p; .reg .f32 %x;\n"
    "  ld.param.u64 %p, [out]; ld.param.f32 %x, [x]; sqrt.rn.f32 %x, %x; st.global.f32 [%p], %x; ret;\n"
    "}\n";

#define CHECK(call)                                                       \
  do {                                                                    \
    const int status = (call);                                            \
    if (status != 0) return printf("%s returned %d\n", #call, status), 1; \
  } while (0)

static int compute(float x, __typeof__(&cuLaunchKernel) launch) {
  CUcontext context;
  CUmodule module;
  CUfunction root;
  CUdeviceptr out;
  void* arguments[] = {&out, &x};
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxSetCurrent(context));
  CHECK(cuModuleLoadData(&module, kPtx));
  CHECK(cuModuleGetFunction(&root, module, "root"));
  CHECK(cuMemAlloc(&out, sizeof x));
  CHECK(cuLaunchKernel(root, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL));
  CHECK(launch(root, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL));
  CHECK(cuMemcpyDtoH(&x, out, sizeof x));
  printf("%g after %d calls of stubs\n", x, stub_calls);
  return 0;
}

int healthy(void) {
  return compute(9, cuLaunchKernel);
}

int faulty(void) {
  return compute(-9, cuLaunchKernel);
}

int by_name(void) {
  void* const launch = dlsym(RTLD_DEFAULT, "cuLaunchKernel");
  return launch ? compute(9, launch) : 2;
}

int by_entry_point(void) {
  void* launch = NULL;
  CHECK(cuGetProcAddress("cuLaunchKernel", &launch, 12000, 0, NULL));
  return compute(9, launch);
}

int other_libraries(void) {
  void* handle;
  printf("%d", cuptiFinalize());
  printf(" %d", cublasCreate_v2(&handle));
  printf(" %d", cudnnCreate(&handle));
  printf(" %d\n", ncclGroupStart());
  return 0;
}
