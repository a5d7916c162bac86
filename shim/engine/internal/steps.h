// The program's training step, and whether --steps, --every and pauses want its work checked now.
//
// Queries take no lock. Changes need the engine's, and so take the ledger, in which they note that work has
// gone by unseen.
#pragma once

#include <atomic>

#include "config/config.h"
#include "lineage/ledger.h"

namespace nanwatch {

class Steps {
 public:
  explicit Steps(const Config& config) : config_(config) {}

  uint64_t current() const { return step_; }
  // Inside the step window, and not paused.
  bool is_checking() const { return pauses_ == 0 && config_.steps.contains(step_); }
  // Between the samples of --every, only escape points are checked.
  bool is_between_samples() const { return is_between_samples_; }
  bool is_checking_all() const { return is_checking() && !is_between_samples_; }
  bool has_trained() const { return after_backward_; }
  // A site with all that does not depend on the work.
  WorkSite new_site(int device) const;

  void note_backward_pass() { after_backward_ = true; }
  void pause() { ++pauses_; }
  void resume(Ledger& ledger);
  void advance(Ledger& ledger);
  // An escape point has seen something, so everything is checked for the length of one interval.
  void check_all_for_a_while(Ledger& ledger);
  // Work between samples may have written anywhere.
  void distrust_unsampled_work(Ledger& ledger) const;

 private:
  void set_between_samples(bool is_between, Ledger& ledger);

  const Config& config_;
  std::atomic<uint64_t> step_ = 0;
  std::atomic<int> pauses_ = 0;
  std::atomic<bool> is_between_samples_ = false;
  std::atomic<bool> after_backward_ = false;
  uint64_t checks_all_until_ = 0;
};

}  // namespace nanwatch
