// Counts the program's launches, checked or not, and the steps that they make up.
#pragma once

#include <string_view>
#include <vector>

#include "engine/adapter.h"
#include "engine/process_control.h"
#include "engine/stream_ref.h"

namespace nanwatch {

class Tracker;
class Waits;

class Launches {
 public:
  Launches(Tracker& tracker, Waits& waits, ProcessControl& process, Adapters adapters)
      : tracker_(tracker), waits_(waits), process_(process), adapters_(adapters) {}

  // A launch that the program has just made. Under --sync this waits for it, so that a fault is known to be
  // its own. `may_wait` is false if it may be waiting for other ranks. Returns its number, or 0 in a capture.
  uint64_t count(const StreamRef& stream, const WorkSite& site, bool may_wait);
  // After any launch on a known stream, of a kernel or of a graph.
  void on_launched(const StreamRef& stream, bool may_wait);
  // One outside the step window, of which nothing else is noted.
  void count_passed();
  // One that CUPTI saw and our wrappers did not.
  void count_missed_by_wrappers();

  // Call before a launch that will go unchecked.
  void prepare_for_unchecked(const StreamRef& stream);
  // Launches that have been counted went unchecked, so they may have written anywhere. `pointers` are the
  // words among their arguments, which tell later which of several such launches to suspect.
  void note_unchecked(const StreamRef& stream, const WorkSite& site, std::string_view why, uint32_t launches,
                      const std::vector<uint64_t>& pointers = {});

  void end_step();
  // Call after a change of step, or of the captures that are open.
  void tell_adapters_what_is_wanted();

 private:
  Tracker& tracker_;
  Waits& waits_;
  ProcessControl& process_;
  Adapters adapters_;
};

}  // namespace nanwatch
