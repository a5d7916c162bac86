// The program's training step, and whether --steps, --every and pauses want its work checked now.
//
// Queries take no lock. Changes need the engine's, and so take the ledger, in which they note that work has
// gone by unseen.
#pragma once

#include <atomic>

#include "config/config.h"
#include "lineage/ledger.h"

namespace nanwatch {

// Stands for all the work of that step.
WorkSite unsampled_work_at(WorkSite site);

class Steps {
 public:
  explicit Steps(const Config& config) : config_(config) {}

  uint64_t current() const { return step_; }
  // Inside the step window, and not paused.
  bool is_checking() const { return pauses_ == 0 && config_.steps.contains(step_); }
  // Between the samples of --every, only escape points are scanned.
  bool is_between_samples() const { return is_between_samples_; }
  bool is_checking_all() const { return is_checking() && !is_between_samples_; }
  bool has_samples() const { return config_.every > 1; }
  // How often check_all_for_a_while() has been called. It needs the lock.
  uint64_t sightings() const { return sightings_; }
  bool has_trained() const { return after_backward_; }
  // A site with all that does not depend on the work.
  WorkSite new_site(int device) const;
  WorkSite site_of_unsampled_work() const { return unsampled_work_at(new_site(0)); }

  void note_backward_pass() { after_backward_ = true; }
  void pause() { ++pauses_; }
  void resume(Ledger& ledger);
  void advance(Ledger& ledger);
  // An escape point has seen something, so everything is checked for the length of one interval.
  void check_all_for_a_while();

 private:
  const Config& config_;
  std::atomic<uint64_t> step_ = 0;
  std::atomic<int> pauses_ = 0;
  std::atomic<bool> is_between_samples_ = false;
  std::atomic<bool> after_backward_ = false;
  uint64_t checks_all_until_ = 0;
  uint64_t sightings_ = 0;
};

}  // namespace nanwatch
