// The deadline for a timed lock.
#pragma once

#include <chrono>

namespace nanwatch {

// By the system's clock, because ThreadSanitizer does not see a lock that is taken by the steady one.
inline auto deadline_in(std::chrono::seconds patience) {
  return std::chrono::system_clock::now() + patience;
}

}  // namespace nanwatch
