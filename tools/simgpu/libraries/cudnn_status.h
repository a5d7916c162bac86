// What libcudnn.so.8 and libcudnn.so.9 each define for the code that they share.
#pragma once

#include <array>

#include "common/failure.h"

namespace simgpu {

// Its major, minor and patch numbers.
extern const std::array<int, 3> kCudnnRelease;

// cuDNN 9, whose headers we build with, gave the statuses new numbers.
int status_in_this_cudnn(int status_in_9);

}  // namespace simgpu
