#include <dlfcn.h>
#include <sys/wait.h>

#include "tests/simgpu/fixture.h"

namespace {

using Driver = Simulated;

void* resolve(const char* name, int version, cuuint64_t flags = 0) {
  void* function = &function;
  EXPECT_OK(cuGetProcAddress(name, &function, version, flags, nullptr));
  return function;
}

TEST_F(Driver, ResolvesNamesByVersionAndStreamFlavour) {
  const auto exported = [](const char* name) { return dlsym(RTLD_DEFAULT, name); };
  EXPECT_EQ(resolve("cuMemAlloc", 12000), exported("cuMemAlloc_v2"));
  EXPECT_EQ(resolve("cuCtxSynchronize", 12090), exported("cuCtxSynchronize"));
  EXPECT_EQ(resolve("cuCtxSynchronize", 13000), exported("cuCtxSynchronize_v2"));
  EXPECT_EQ(resolve("cuStreamGetCaptureInfo", 11030, 2), exported("cuStreamGetCaptureInfo_v2_ptsz"));
  EXPECT_EQ(resolve("cuMemcpyHtoD", 7000, 2), exported("cuMemcpyHtoD_v2_ptds"));
  EXPECT_EQ(resolve("cuFuncGetParamInfo", 12030), nullptr);
  EXPECT_EQ(resolve("", 12000), nullptr);
  void* function = nullptr;
  EXPECT_EQ(cuGetProcAddress("cuInit", &function, CUDA_VERSION + 10, 0, nullptr), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(Driver, NamesWhatItLacks) {
  testing::internal::CaptureStderr();
  EXPECT_EQ(cuArrayDestroy(nullptr), CUDA_ERROR_NOT_SUPPORTED);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "simgpu: cuArrayDestroy is not simulated\n");
}

TEST_F(Driver, TellsLogCallbacksOfFailuresUntilTheyAreUnregistered) {
  std::string log;
  const auto append = [](void* text, CUlogLevel, char* message, size_t length) {
    static_cast<std::string*>(text)->append(message, length);
  };
  CUlogsCallbackHandle handle = nullptr;
  EXPECT_EQ(cuLogsRegisterCallback(nullptr, nullptr, &handle), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuLogsRegisterCallback(append, &log, &handle));
  EXPECT_OK(cuCtxSynchronize());
  EXPECT_EQ(cuDeviceGetCount(nullptr), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuLogsUnregisterCallback(handle));
  EXPECT_EQ(cuLogsUnregisterCallback(handle), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(log, "cuDeviceGetCount returned CUDA_ERROR_INVALID_VALUE");
}

TEST_F(Driver, LaunchesBothKindsOfHandleButTellsThemApart) {
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  EXPECT_OK(cuLibraryLoadFromFile(&library, KERNELS_PTX, nullptr, nullptr, 0, nullptr, nullptr, 0));
  EXPECT_OK(cuLibraryGetKernel(&kernel, library, "store"));
  const auto as_function = reinterpret_cast<CUfunction>(kernel);
  size_t offset = 0, bytes = 0;
  EXPECT_OK(cuKernelGetParamInfo(kernel, 1, &offset, &bytes));
  EXPECT_EQ(offset, 8);
  EXPECT_EQ(bytes, 4);
  EXPECT_EQ(cuKernelGetParamInfo(kernel, 2, &offset, &bytes), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuFuncGetParamInfo(as_function, 0, &offset, &bytes), CUDA_ERROR_INVALID_HANDLE);

  struct {
    int* to;
    int value;
  } packed{mapped_, 7};
  bytes = sizeof packed;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                   CU_LAUNCH_PARAM_END};
  EXPECT_OK(cuLaunchKernel(as_function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  packed.value = 8;
  EXPECT_OK(cuCtxSynchronize());
  EXPECT_EQ(mapped_[0], 7);
}

TEST_F(Driver, InitialisesModuleVariables) {
  CUdeviceptr counter = 0;
  EXPECT_OK(launch("count", nullptr));
  EXPECT_OK(cuModuleGetGlobal(&counter, nullptr, module_, "counter"));
  EXPECT_OK(read_on_device(counter));
  EXPECT_EQ(mapped_[0], 42);
}

TEST_F(Driver, RefusesAnEmptyBodyOnlyWhereItStandsForMachineCode) {
  const auto run_empty_kernel = [&](const std::string& target) {
    const std::string ptx =
        ".version 8.8\n.target " + target + "\n.address_size 64\n.visible .entry empty()\n{\nret;\n}\n";
    EXPECT_OK(cuModuleLoadData(&module_, ptx.c_str()));
    return launch("empty", nullptr);
  };
  EXPECT_OK(run_empty_kernel("sm_75"));
  EXPECT_EQ(run_empty_kernel("sm_121"), CUDA_ERROR_NO_BINARY_FOR_GPU);
}

TEST_F(Driver, AFailedAssertionIsStickyAndDropsLaterWork) {
  EXPECT_OK(launch("expect_positive", nullptr, -1));
  EXPECT_OK(launch("store", nullptr, mapped_, 1));
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ASSERT);
  EXPECT_EQ(launch("count", nullptr), CUDA_ERROR_ASSERT);
  EXPECT_EQ(mapped_[0], 0);
}

TEST_F(Driver, AForkedChildCannotUseCuda) {
  const pid_t child = fork();
  if (child == 0)
    _exit(cuInit(0) == CUDA_ERROR_NOT_INITIALIZED && cuCtxSynchronize() == CUDA_ERROR_NOT_INITIALIZED ? 0
                                                                                                      : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Settings, ABadValueIsNamed) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto start = [] {
    setenv("SIMGPU_MEMORY", "lots", 1);
    _exit(cuInit(0));
  };
  EXPECT_EXIT(start(), testing::ExitedWithCode(CUDA_ERROR_INVALID_VALUE), "SIMGPU_MEMORY=lots is not");
}

}  // namespace
