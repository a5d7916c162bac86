// `nanwatch doctor`: whether nanwatch works on this machine, and what to do if not.
#pragma once

#include <string>

namespace nanwatch {

struct DoctorRequest {
  bool simulate = false;
  std::string python;  // empty for the one on PATH, which may be missing
};

// Returns the exit status.
int perform(const DoctorRequest& request);

}  // namespace nanwatch
