// A Scanner on whichever libcuda.so.1 the loader finds.
#pragma once

#include <gtest/gtest.h>

#include "scan/scanner.h"
#include "tests/scan/reference.h"

// Calls the driver by the name that cuda.h gives a function, version suffix included.
#define CU_NAME(name) #name
#define CU(name, ...)      \
  ::nanwatch::test::check( \
      reinterpret_cast<decltype(&name)>(::nanwatch::test::symbol(CU_NAME(name)))(__VA_ARGS__), #name)

namespace nanwatch::test {

// Both throw.
void* symbol(const char* name);
void check(CUresult result, const char* call);

class GpuTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  static Scanner& scanner();
  static CUcontext context();

  // What these three return lasts until the test ends.
  CUstream make_stream();
  CUdeviceptr allocate(size_t bytes);
  Ticket reserve();

  // These wait for `stream`.
  ScanRequest upload(const Sample& sample);
  void overwrite(const ScanRequest& request, const Sample& sample);
  std::vector<ScanResult> results();
  // In the order of the requests, each of which must have exactly one result.
  std::vector<Stats> stats_of(std::span<const ScanRequest> requests);
  Stats scan(const ScanRequest& request, ScanOptions options = {});

  template <typename Work>
  CUgraphExec capture(Work work) {
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    work();
    return end_capture();
  }

  CUstream stream = nullptr;
  Random random{20240229};

 private:
  CUgraphExec end_capture();

  std::vector<CUstream> streams_;
  std::vector<CUdeviceptr> buffers_;
  std::vector<Ticket> tickets_;
  std::vector<CUgraphExec> graphs_;
};

}  // namespace nanwatch::test
