#include "engine/internal/steps.h"

#include <unistd.h>

namespace nanwatch {

WorkSite Steps::new_site(int device) const {
  return {.step = step_,
          .device = device,
          .python_thread = config_.raise && runs_python() ? gettid() : 0,
          .after_backward = after_backward_};
}

void Steps::resume(Ledger& ledger) {
  if (pauses_ == 0) return;
  if (--pauses_ == 0) ledger.distrust({.op = "work during a pause", .left_out = true});
}

void Steps::advance(Ledger& ledger) {
  ++step_;
  is_between_samples_ = step_ % config_.every != 0 && step_ >= checks_all_until_;
  if (step_ == config_.steps.first)
    ledger.distrust({.op = "work before the --steps window", .step = step_ - 1});
}

void Steps::check_all_for_a_while() {
  ++sightings_;
  checks_all_until_ = step_ + config_.every;
  is_between_samples_ = false;
}

WorkSite unsampled_work_at(WorkSite site) {
  site.op = "work between the steps of --every";
  site.is_unsampled = true;
  return site;
}

}  // namespace nanwatch
