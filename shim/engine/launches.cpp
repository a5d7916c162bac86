#include "engine/launches.h"

#include "engine/internal/tracker.h"
#include "engine/thread_activity.h"
#include "engine/waits.h"

namespace nanwatch {

uint64_t Launches::count(const StreamRef& stream, const WorkSite& site, bool may_wait) {
  uint64_t number = 0;
  {
    const auto tables = tracker_.lock();
    ++(stream.capture() ? stream.capture()->launches : tables->coverage.launches);
    if (stream.is_capturing()) return 0;
    number = tracker_.launches(*tables);
    if (!stream.is_known()) {
      tables->timeline.note_unknown_launch();
      return number;
    }
    tables->timeline.note_launch(stream.key(), site);
  }
  on_launched(stream, may_wait);
  return number;
}

void Launches::on_launched(const StreamRef& stream, bool may_wait) {
  ++ThreadActivity::current().launches;
  // A thread that carries on after a stop is stopped again.
  if (process_.is_stopping()) process_.stop();
  if (tracker_.config().sync && may_wait) waits_.wait_for(stream);
}

void Launches::count_passed() {
  tracker_.count_passed_launch();
}

void Launches::count_missed_by_wrappers() {
  ++tracker_.lock()->coverage.missed_by_wrappers;
}

void Launches::prepare_for_unchecked(const StreamRef& stream) {
  tracker_.probe_arrivals(stream);
}

void Launches::note_unchecked(const StreamRef& stream, const WorkSite& site, std::string_view why,
                              uint32_t launches, const std::vector<uint64_t>& pointers) {
  const auto tables = tracker_.lock();
  tables->change_ledger(stream, [site, pointers](Ledger& ledger) { ledger.suspect(site, pointers); });
  tables->count_gap(stream, site, why, launches);
}

void Launches::end_step() {
  // So that a finding does not wait for the next step's work.
  tracker_.flush_batch();
  {
    const auto tables = tracker_.lock();
    // A step that is being captured happens when the graph is launched.
    if (Recording* recording = tables->graphs.open_recording()) {
      ++recording->steps_ended;
    } else {
      tables->end_step();
    }
  }
  tell_adapters_what_is_wanted();
}

// A backward pass may belong to a forward pass of the step before.
void Launches::tell_adapters_what_is_wanted() {
  const StepWindow& window = tracker_.config().steps;
  if (window.first <= 1 && window.last == StepWindow{}.last) return;
  // Asked again afterwards, in case another thread has told them something else meanwhile.
  const auto are_wanted = [&] {
    const uint64_t step = tracker_.steps().current();
    return step == 0 || window.contains(step) || window.contains(step + 1) || tracker_.has_open_captures();
  };
  for (std::optional<bool> told; told != are_wanted();) {
    told = are_wanted();
    for (Adapter* adapter : adapters_) adapter->set_operators_wanted(*told);
  }
}

}  // namespace nanwatch
