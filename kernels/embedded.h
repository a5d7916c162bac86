// The scan kernels as PTX text, which every CUDA 12 and 13 driver can compile.
#pragma once

namespace nanwatch::kernels {

inline constexpr int kOldestCapability = 6;

// For a device whose compute capability has this major number. Null below kOldestCapability.
const char* ptx_for(int capability);

}  // namespace nanwatch::kernels
