// Judges each piece of work once its scans and its inputs are in, whatever order they come in.
// Plain logic: it calls no CUDA and prints nothing. Not thread-safe.
#pragma once

#include <optional>
#include <vector>

#include "config/config.h"
#include "lineage/coverage.h"
#include "lineage/scheduler.h"
#include "lineage/site_records.h"

namespace nanwatch {

class Judge {
 public:
  Judge(const Config& config, Coverage& coverage) : config_(config), coverage_(coverage) {}

  // Work whose inputs and outputs have their versions. One result must be delivered for each output.
  void submit(const WorkRef& work) { scheduler_.submit(work); }
  // Nothing for a result that was lost, which means unknown and never clean.
  void deliver(const WorkRef& work, int output_number, const std::optional<Stats>& stats) {
    scheduler_.deliver(work, output_number, stats);
  }
  // Judges all that is ready, oldest first.
  void run();
  // See Scheduler.
  WorkRef take_spent() { return scheduler_.take_spent(); }

  // Whether a NaN or an Inf from between the steps of --every has turned up since the last call.
  bool take_unsampled_sighting() { return std::exchange(saw_unsampled_, false); }
  uint64_t submitted() const { return scheduler_.submitted(); }
  uint64_t delivered() const { return scheduler_.delivered(); }

  std::vector<LineageEvent> take_events() { return std::exchange(events_, {}); }
  bool has_events() const { return !events_.empty(); }
  // In the mode that stops, there has been a finding. Nothing more is reported until resume().
  bool wants_stop() const { return wants_stop_; }
  const StopCause& stop_cause() const { return stop_cause_; }
  void resume() { wants_stop_ = false; }

  // Outputs with taints in memory that the host can read without a copy.
  std::vector<VersionRef> take_shared_versions() { return std::exchange(shared_versions_, {}); }
  std::vector<OperatorCalls> operator_calls() const { return sites_.operator_calls(); }
  std::vector<Lingering> lingering() const { return sites_.lingering(scaler_); }

 private:
  void judge(Work& work);
  void judge_output(const Work& work, int output_number);
  void follow_nodes(const Work& work);
  void count_coverage(const Work& work);
  void announce(const BirthRef& birth);
  void report(Finding finding);
  bool should_log(DType dtype, const Stats& stats) const;

  const Config& config_;
  Coverage& coverage_;
  Scheduler scheduler_;
  LossScaler scaler_;
  SiteRecords sites_;
  std::vector<LineageEvent> events_;
  std::vector<VersionRef> shared_versions_;
  StopCause stop_cause_;
  bool wants_stop_ = false;
  bool saw_unsampled_ = false;
};

}  // namespace nanwatch
