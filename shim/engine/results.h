// Reads scan results, has them judged, and reports what comes of it. Nothing here stops the program.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/selection.h"
#include "lineage/coverage.h"
#include "lineage/events.h"

namespace nanwatch {

class FailureLog;
class Tracker;
struct Tables;

class Results {
 public:
  Results(Tracker& tracker, Selection& selection);
  ~Results();

  // Takes in new results cheaply. Returns whether there were any, or more are on their way.
  bool poll();
  // Reports all that has been judged. Returns whether a finding wants the program stopped.
  bool publish();
  // Takes in every result that has come, and then does as publish().
  bool judge_finished_work();
  // judge_finished_work() at exit, where a scan that has not reported by now counts as unchecked. It calls no
  // CUDA.
  bool judge_last_work();

  // Whether a scan has yet to report, or a finding has yet to be acted on.
  bool has_open_work();
  // Takes in new results, and returns whether more are on their way. It calls no CUDA.
  bool collect();
  // Waits for the scans that were enqueued up to a time on the timeline, for as long as results keep coming.
  // Returns false if none came for `patience`.
  bool await_scans(std::chrono::milliseconds patience, uint64_t until = UINT64_MAX);

  bool wants_stop();
  StopCause stop_cause();
  // The program has been told of the finding and may catch that, so later ones are reported again.
  void resume();
  // Of the last finding, with its place.
  std::string last_headline();

  // How many pieces of work have been enqueued.
  uint64_t submitted();
  Coverage coverage();
  // Never waits for long, since another thread may have been cut short while it held the lock.
  bool has_seen_launches();

  // Does nothing the second time. There is no status if it is we who end the process.
  void write_summary(std::optional<int> exit_status);

  FailureLog& failure_log();
  void hold_across_forks();

 private:
  struct Outputs;

  void judge_host_reads(Tables& tables, bool is_exiting);

  Tracker& tracker_;
  Selection& selection_;
  std::unique_ptr<Outputs> outputs_;
};

}  // namespace nanwatch
