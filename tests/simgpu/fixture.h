#pragma once

#include <cuda.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#define EXPECT_OK(call) EXPECT_EQ(call, 0)

// A fresh context with kernels.cu loaded. Queued work runs only when something waits for it.
class Simulated : public testing::Test {
 protected:
  void SetUp() override {
    // A death test starts the program again, and may choose other settings for it.
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    setenv("SIMGPU_DELAY_MS", "600000", 0);
    setenv("SIMGPU_DEVICES", "2", 0);
    ASSERT_EQ(cuInit(0), CUDA_SUCCESS);
    EXPECT_OK(cuCtxCreate(&context_, nullptr, 0, 0));
    EXPECT_OK(cuModuleLoad(&module_, KERNELS_PTX));
    EXPECT_OK(cuMemAllocHost(reinterpret_cast<void**>(&mapped_), 4 * sizeof(int)));
    std::fill_n(mapped_, 4, 0);
  }

  void TearDown() override { EXPECT_OK(cuCtxDestroy(context_)); }

  CUfunction function(const char* name) const {
    CUfunction found = nullptr;
    EXPECT_OK(cuModuleGetFunction(&found, module_, name));
    return found;
  }

  template <typename... Arguments>
  CUresult launch(const char* name, CUstream stream, Arguments... arguments) const {
    void* pointers[] = {&arguments..., nullptr};
    return cuLaunchKernel(function(name), 1, 1, 1, 1, 1, 1, 0, stream, pointers, nullptr);
  }

  // Reads an int on the device into mapped_[0].
  CUresult read_on_device(CUdeviceptr address) const {
    EXPECT_OK(launch("load", nullptr, mapped_, address));
    return cuCtxSynchronize();
  }

  static CUstream make_stream(unsigned flags = CU_STREAM_NON_BLOCKING) {
    CUstream stream = nullptr;
    EXPECT_OK(cuStreamCreate(&stream, flags));
    return stream;
  }

  static void order(CUstream first, CUstream second) {
    CUevent event = nullptr;
    EXPECT_OK(cuEventCreate(&event, 0));
    EXPECT_OK(cuEventRecord(event, first));
    EXPECT_OK(cuStreamWaitEvent(second, event, 0));
  }

  CUcontext context_ = nullptr;
  CUmodule module_ = nullptr;
  int* mapped_ = nullptr;
};
