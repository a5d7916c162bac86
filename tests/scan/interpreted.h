// A Scanner whose launches go straight to the PTX interpreter, which sees what no driver shows: each
// instruction, and each byte read. One at a time.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "kernels/layout.h"
#include "scan/scanner.h"

namespace nanwatch::test {

struct InterpretedDevice {
  int capability = 8;
  int multiprocessors = 1;
  CUresult allocation_result = CUDA_SUCCESS;
  std::vector<Range> readable;  // in order; nothing else of the caller's is
  // May change a launch of a few regions before it runs.
  std::function<void(kernels::SmallBatch& batch, uint32_t& blocks)> before_launch;

  uint64_t launches = 0;
  uint64_t instructions = 0;
};

// A fault in a kernel fails the test. Views have host addresses.
std::unique_ptr<Scanner> interpreted_scanner(InterpretedDevice& device);

}  // namespace nanwatch::test
