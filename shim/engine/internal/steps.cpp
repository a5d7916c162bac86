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
  set_between_samples(step_ % config_.every != 0 && step_ >= checks_all_until_, ledger);
  if (step_ == config_.steps.first)
    ledger.distrust({.op = "work before the --steps window", .step = step_ - 1});
}

void Steps::check_all_for_a_while(Ledger& ledger) {
  checks_all_until_ = step_ + config_.every;
  set_between_samples(false, ledger);
}

void Steps::distrust_unsampled_work(Ledger& ledger) const {
  WorkSite site = new_site(0);
  site.op = "work between the steps of --every";
  site.is_unsampled = true;
  ledger.distrust(site);
}

void Steps::set_between_samples(bool is_between, Ledger& ledger) {
  if (is_between_samples_.exchange(is_between) && !is_between) distrust_unsampled_work(ledger);
}

}  // namespace nanwatch
