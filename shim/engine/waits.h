// The moments at which the program learns that work is done. They are where a finding stops it.
#pragma once

#include <string_view>

#include "engine/process_control.h"
#include "engine/stream_ref.h"

namespace nanwatch {

class FailedCalls;
class Results;
class Tracker;

class Waits {
 public:
  Waits(Tracker& tracker, Results& results, FailedCalls& failures, ProcessControl& process)
      : tracker_(tracker), results_(results), failures_(failures), process_(process) {}

  // The time on the timeline. Take it before a wait, and pass it to note_finished() after.
  uint64_t now();
  // What a stream, or with no handle a whole context, had been given at that time has finished.
  void note_finished(const Timeline::Stream& stream, uint64_t time);

  // Reports what has been found, and stops the program if that is due. It does nothing inside a CUPTI
  // callback, since a stop runs the program's exit handlers.
  void on_work_done();
  // on_work_done() after a call whose status may tell of a fault, which is reported first.
  void on_work_done(std::string_view function, CUresult status);

  // A wait of our own, followed by on_work_done().
  void wait_for(const StreamRef& stream, std::string_view name = "the wait that --sync adds");

 private:
  Tracker& tracker_;
  Results& results_;
  FailedCalls& failures_;
  ProcessControl& process_;
};

}  // namespace nanwatch
