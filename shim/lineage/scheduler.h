// Scan results come late and out of order. This holds each piece of work back until its own results are in
// and the writers of its inputs have been judged. Not thread-safe.
#pragma once

#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "lineage/work.h"

namespace nanwatch {

// For an output of which nothing is known after all.
void note_lost(const Work& work, Version& version);

class Scheduler {
 public:
  void submit(const WorkRef& work);
  void deliver(const WorkRef& work, int output_number, const std::optional<Stats>& stats);
  // In place of deliver(), for an output that was not scanned because nothing raised the alarm.
  void deliver_inferred(const WorkRef& work, int output_number);

  // The oldest work that can be judged, or null.
  WorkRef take_ready();
  // It has been judged, so those that read its outputs need wait for it no longer.
  void settle(WorkRef work);
  // Work that has been settled, or null. It is kept for the threads that make new work, since reusing or
  // freeing it there costs far less than freeing it on the reader's thread.
  WorkRef take_spent();

  // For work that is not submitted, and may be judged later. Returns the first of their sequence numbers.
  uint64_t skip(uint64_t count) { return std::exchange(submitted_, submitted_ + count) + 1; }
  uint64_t submitted() const { return submitted_; }
  uint64_t delivered() const { return delivered_; }

 private:
  // An observation of a loss or of weights that is yet to be judged, and the later ones that wait for it.
  struct Leader {
    uint64_t sequence = 0;
    int device = 0;
    std::vector<WorkRef> followers;
  };

  void keep_order_of_escapes(const WorkRef& work);
  void release_followers(const Work& work);
  static void wait_for(const WorkRef& work, Version& version);
  void unblock(const WorkRef& work);

  std::vector<WorkRef> ready_;  // a heap, with the oldest on top
  std::vector<WorkRef> spent_;
  std::deque<Leader> leaders_;  // the oldest first
  uint64_t submitted_ = 0;
  uint64_t delivered_ = 0;
};

}  // namespace nanwatch
