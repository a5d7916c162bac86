// `nanwatch probe`: the part of `nanwatch doctor` that loads foreign libraries, in a process of its own.
#pragma once

#include <string>

namespace nanwatch {

inline constexpr const char* kPlantedKernel = "planted_nan";

struct ProbeRequest {
  enum class What { driver, cudnn, library, plant };

  What what = What::driver;
  std::string argument;  // a library's name, or a device's number
};

// Prints the answer. For the driver that is its version, and then a line for each device. Throws Failure.
int perform(const ProbeRequest& request);

}  // namespace nanwatch
