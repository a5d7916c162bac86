// CUDA 11's NVRTC is not simulated. MindSpore links it only to ask for its version.
#include "common/failure.h"

extern "C" [[gnu::visibility("default")]] int nvrtcVersion(int* major, int* minor) {
  constexpr int kInvalidInput = 3;
  if (!major || !minor) return kInvalidInput;
  *major = 11;
  *minor = 6;
  return 0;
}

extern "C" [[gnu::visibility("default")]] int nvrtcCreateProgram() {
  constexpr int kInternalError = 11;
  return simgpu::refuse("CUDA 11's nvrtcCreateProgram", kInternalError);
}
