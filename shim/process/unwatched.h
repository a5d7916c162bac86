// The closing line of a job that loaded a framework and gave us nothing to watch. A framework that finds no
// GPU computes on the CPU, and silence would look like a clean run.
#pragma once

#include <cuda.h>

namespace nanwatch {

// Call when libraries may have been loaded. Until there is a framework, it allocates nothing and opens no
// file.
void look_for_frameworks() noexcept;

// What cuInit returned.
void note_cuda_start(CUresult status);

}  // namespace nanwatch
