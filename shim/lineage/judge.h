// Judges each piece of work once its scans and its inputs are in, whatever order they come in.
// Plain logic: it calls no CUDA, resolves no stack and prints nothing. Not thread-safe.
#pragma once

#include <optional>
#include <vector>

#include "config/config.h"
#include "lineage/alarms.h"
#include "lineage/coverage.h"
#include "lineage/lasting_state.h"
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
  void deliver_inferred(const WorkRef& work, int output_number) {
    scheduler_.deliver_inferred(work, output_number);
  }
  Alarms& alarms() { return alarms_; }
  // Judges all that is ready, oldest first.
  void run();
  // For DeferredWork: judges work that was never submitted. Its outputs have their results, and the writers
  // of its inputs have been judged.
  void judge_late(Work& work);
  uint64_t reserve_sequences(uint64_t count) { return scheduler_.skip(count); }
  // A cast's finding is held for a few pieces of work, since `t = y.long(); t[y.isnan()] = -100` is no fault.
  // Call this when the program waits or ends.
  void release_cast();
  bool holds_cast() const { return !held_cast_.empty(); }
  // See Scheduler.
  WorkRef take_spent() { return scheduler_.take_spent(); }

  // Whether a NaN or an Inf from between the steps of --every has turned up since the last call.
  bool take_unsampled_sighting() { return std::exchange(saw_unsampled_, false); }
  uint64_t submitted() const { return scheduler_.submitted(); }
  uint64_t delivered() const { return scheduler_.delivered(); }

  std::vector<LineageEvent> take_events() { return std::exchange(events_, {}); }
  bool has_events() const { return !events_.empty(); }

  // The sequence number of the last work that read or wrote a suspect value. 0 if none has.
  uint64_t last_sighting() const { return last_sighting_; }
  // The same for the last work that took a value to the host.
  uint64_t last_download() const { return last_download_; }
  // Applies the state rule to the taints that stand in a tensor.
  void judge_state(const StateTensor& tensor, const std::vector<Taint>& taints, bool is_last_look);

  // Outputs with taints in memory that the host can read without a copy.
  std::vector<VersionRef> take_shared_versions() { return std::exchange(shared_versions_, {}); }
  // For work that is clean, and is not judged.
  uint64_t& calls_of(const WorkSite& site, DType dtype) { return sites_.calls_of(site, dtype).calls; }
  std::vector<OperatorCalls> operator_calls() const { return sites_.operator_calls(); }
  std::vector<SiteBirths> births() const { return sites_.births(scaler_); }

 private:
  void judge(Work& work);
  void settle_ceilings(const Work& work);
  void judge_input_scan(Work& scan);
  void judge_unsampled(Work& work);
  void note_if_unsampled(const Version& version);
  void judge_output(const Work& work, int output_number);
  void follow_inputs(const Work& work);
  void count_coverage(const Work& work);
  void announce(const BirthRef& birth);
  void hold_or_charge(const Work& work, std::vector<Finding> findings);
  void charge(std::vector<Finding> findings);
  bool should_log(DType dtype, const Stats& stats) const;

  const Config& config_;
  Coverage& coverage_;
  Scheduler scheduler_;
  LossScaler scaler_;
  SiteRecords sites_;
  Alarms alarms_;
  std::vector<LineageEvent> events_;
  std::vector<VersionRef> shared_versions_;
  std::vector<Finding> held_cast_;
  uint32_t works_since_cast_ = 0;
  uint64_t last_sighting_ = 0;
  uint64_t last_download_ = 0;
  bool saw_unsampled_ = false;
};

}  // namespace nanwatch
