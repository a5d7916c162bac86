// Notices that a process which was using the GPU steadily has stopped making progress. It calls no CUDA.
#pragma once

#include <chrono>
#include <cstdint>

namespace nanwatch {

struct Session;

class StallWatch {
 public:
  // Call often, from one thread.
  void look(Session& session);

 private:
  using Clock = std::chrono::steady_clock;

  uint64_t progress_ = 0;
  Clock::time_point last_progress_ = Clock::now();
  // At the last report: another needs another stretch of steady use.
  uint64_t launches_before_ = 0;
  uint64_t rounds_before_ = 0;
  int reports_ = 0;
};

}  // namespace nanwatch
