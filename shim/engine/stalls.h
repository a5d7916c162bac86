// Notices that a process which was using the GPU steadily has stopped making progress. It calls no CUDA.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace nanwatch {

class FailureLog;
class Tracker;
struct Stall;

class StallWatch {
 public:
  StallWatch(Tracker& tracker, FailureLog& log) : tracker_(tracker), log_(log) {}

  // Call often, from one thread.
  void poll();

 private:
  using Clock = std::chrono::steady_clock;

  std::optional<Stall> find_stall();

  Tracker& tracker_;
  FailureLog& log_;
  uint64_t progress_ = 0;
  Clock::time_point last_progress_ = Clock::now();
  // At the last report: another needs another stretch of steady use.
  uint64_t launches_before_ = 0;
  uint64_t rounds_before_ = 0;
  int reports_ = 0;
};

}  // namespace nanwatch
