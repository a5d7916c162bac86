// Calls that CUDA or one of its libraries refused.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "failures/failure_log.h"

namespace nanwatch {

// What the arguments of a refused call tell.
struct Diagnosis {
  std::vector<std::string> arguments;  // a line each
  std::string cause;
  std::string advice;
};

struct Refusal {
  int status = 0;
  std::string status_name;
  Diagnosis diagnosis;
};

struct DeviceMemoryLeft {
  uint64_t free = 0;
  uint64_t total = 0;
};

// Of cuDNN, cuBLAS or NCCL. `memory` is nothing if the thread has no context.
void report_library_refusal(FailureLog& log, const Whereabouts& where, const Refusal& refusal,
                            std::optional<DeviceMemoryLeft> memory);

// Of a launch, a copy or a memset. The kernel, if there is one, is in the site.
void report_rejected_work(FailureLog& log, const Whereabouts& where, const Refusal& refusal);

}  // namespace nanwatch
