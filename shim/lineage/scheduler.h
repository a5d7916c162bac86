// Scan results come late and out of order. This holds each piece of work back until its own results are in
// and the writers of its inputs have been judged. Not thread-safe.
#pragma once

#include <optional>
#include <queue>
#include <vector>

#include "lineage/work.h"

namespace nanwatch {

class Scheduler {
 public:
  void submit(const WorkRef& work);
  void deliver(const WorkRef& work, int output_number, const std::optional<Stats>& stats);

  // The oldest work that can be judged, or null.
  WorkRef take_ready();
  // It has been judged, so those that read its outputs need wait for it no longer.
  void settle(const Work& work);

  uint64_t submitted() const { return submitted_; }
  uint64_t delivered() const { return delivered_; }

 private:
  struct IsYounger {
    bool operator()(const WorkRef& a, const WorkRef& b) const { return a->sequence > b->sequence; }
  };

  static void wait_for(const WorkRef& work, Version& version);
  void unblock(const WorkRef& work);

  std::priority_queue<WorkRef, std::vector<WorkRef>, IsYounger> ready_;
  uint64_t submitted_ = 0;
  uint64_t delivered_ = 0;
};

}  // namespace nanwatch
