// The driver's error log, as far as its callbacks go. Nothing is kept for cuLogsDump*.
#pragma once

#include <cuda.h>

namespace simgpu {

// Takes the driver's mutex, and calls the callbacks without it.
void log_failure(const char* function, CUresult status);

}  // namespace simgpu
