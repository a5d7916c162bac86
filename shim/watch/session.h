// All that nanwatch knows about this process. It is made on first use and never destroyed.
//
// `mutex` is never held across a CUDA call, a call into Python or the writing of a report.
#pragma once

#include <unistd.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>

#include "base/guard.h"
#include "base/keep_errno.h"
#include "config/config.h"
#include "failures/failure_log.h"
#include "failures/timeline.h"
#include "failures/uploads.h"
#include "lineage/judge.h"
#include "lineage/ledger.h"
#include "memory/allocations.h"
#include "report/reporter.h"
#include "watch/graphs.h"
#include "watch/kernels.h"
#include "watch/scan_batch.h"
#include "watch/selection.h"

namespace nanwatch {

struct Session {
  // Null if nanwatch is disabled or has switched itself off.
  static Session* get();
  // The same, but also null if nothing has used CUDA yet.
  static Session* if_started();
  // After a failure inside nanwatch: says so once, and lets the program run unwatched.
  static void switch_off(std::string_view why);

  explicit Session(Config settings);

  // Set once by the hooks, before any of them does work that needs it.
  const Driver& driver() const { return *driver_; }
  bool has_driver() const { return driver_ != nullptr; }
  void set_driver(const Driver* driver) { driver_ = driver; }

  // Whether work is inside the step window, and not paused.
  bool is_checking() const { return pauses_ == 0 && config.steps.contains(step_); }
  // And in a step that --every does not leave to the escape points.
  bool is_checking_all() const { return is_checking() && !is_between_samples_; }
  // Work between samples may have written anywhere, so call this before checking an escape point there.
  void distrust_between_samples();
  // An escape point has seen something, so everything is checked for a while. With the mutex held.
  void check_all_for_a_while();
  uint64_t step() const { return step_; }
  void end_step();
  // The same where no CUDA may be called, so the batch is left alone.
  void count_step();
  void advance_step();  // with the mutex held
  void pause() { ++pauses_; }
  void resume();

  // A site with all that does not depend on the work.
  WorkSite new_site(int device) const;

  const Config config;
  pid_t process = getpid();
  std::atomic<bool> after_backward = false;
  std::atomic<int> open_captures = 0;
  // Launches that nobody looks at. They are counted apart, to keep them clear of the mutex.
  std::atomic<uint64_t> passed_launches = 0;
  Selection selection;
  Kernels kernels;
  // Held while events are written, so that they keep their order and a stop cannot cut a report short.
  std::mutex reporting;
  Reporter reporter;
  FailureLog failures;

  std::mutex mutex;
  Allocations allocations;
  Ledger ledger;
  Ledger host_ledger;
  Coverage coverage;
  Judge judge;
  Graphs graphs;
  ScanBatch batch;
  Timeline timeline;
  Uploads uploads;
  uint64_t rounds = 0;  // of launching and then waiting
  std::map<CUcontext, std::shared_ptr<Context>> contexts;

 private:
  void set_between_samples(bool is_between);
  WorkSite unsampled_work() const;

  std::atomic<const Driver*> driver_ = nullptr;
  std::atomic<uint64_t> step_ = 0;
  std::atomic<int> pauses_ = 0;
  std::atomic<bool> is_between_samples_ = false;
  uint64_t checks_all_until_ = 0;
};

// Runs a job of ours for the program's thread, so that no failure in it can reach the program.
template <class Job>
void with_session(Session* session, Job job) {
  if (!session) return;
  const Guard inside;
  const KeepErrno keep;
  try {
    job(*session);
  } catch (const std::exception& error) {
    Session::switch_off(error.what());
  }
}

template <class Job>
void with_running_session(Job job) {
  with_session(Session::if_started(), job);
}

}  // namespace nanwatch
