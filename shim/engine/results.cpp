#include "engine/results.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>
#include <thread>

#include "base/large_stack.h"
#include "engine/internal/explainer.h"
#include "engine/internal/tracker.h"
#include "engine/state_watch.h"
#include "failures/failure_log.h"
#include "report/limits.h"
#include "report/reporter.h"
#include "stacks/python_calls.h"
#include "verdicts/verdicts.h"

namespace nanwatch {

struct Results::Outputs {
  static constexpr std::chrono::seconds kLongestDeferral{2};

  struct Teller {
    Teller(const Config& config, Keeper& keeper, Records& records)
        : verdicts(config), explainer(config, keeper), reporter(config, records) {}

    // The reader calls no CUDA. So it leaves a stop that may be replayed to the program's next wait, if that
    // comes soon. Returns whether it has kept the tellings for that.
    bool defer(std::vector<Telling>& tellings) {
      if (std::ranges::none_of(tellings, Explainer::needs_cuda)) return false;
      const auto now = std::chrono::steady_clock::now();
      deferred_since = deferred_since.value_or(now);
      if (now - *deferred_since > kLongestDeferral) return false;
      deferred = std::move(tellings);
      return true;
    }

    Verdicts verdicts;
    Explainer explainer;
    Reporter reporter;
    std::vector<Telling> deferred;
    std::optional<std::chrono::steady_clock::time_point> deferred_since;
  };

  Outputs(Tracker& tracker, Keeper& keeper, Adapters adapters)
      : teller(tracker.config(), keeper, records),
        state(tracker, adapters),
        failure_log(tracker.config(), teller.lock()->reporter.events()) {}

  Records records;
  // Held while events are written, so that they keep their order and a stop cannot cut a report short. It is
  // taken before the tracker's lock.
  Guarded<Teller> teller;
  StateWatch state;
  FailureLog failure_log;
  std::atomic<bool> is_publishing = false;
  std::atomic<bool> has_closed = false;
  std::atomic<bool> wants_stop = false;    // it is set once the report is out
  std::atomic<pid_t> holder_of_stops = 0;  // a forked child has no test runner to tell
  std::atomic<uint64_t> guilty_sequence = 0;
  std::atomic<int> guilty_thread = 0;
};

Results::Results(Tracker& tracker, Keeper& keeper, Selection& selection, Adapters adapters)
    : tracker_(tracker),
      selection_(selection),
      outputs_(std::make_unique<Outputs>(tracker, keeper, adapters)) {}

Results::~Results() = default;

bool Results::poll() {
  const auto tables = tracker_.lock();
  return tables->collect_results(false) || tables->awaits_results();
}

bool Results::publish() {
  return publish(Occasion::other);
}

bool Results::publish_in_background() {
  return publish(Occasion::background);
}

bool Results::judge_finished_work(bool is_before_file_change) {
  bool is_state_due = false;
  {
    const auto tables = tracker_.lock();
    tables->collect_results(true);
    tables->judge.release_cast();
    judge_host_reads(*tables, false);
    is_state_due = outputs_->state.is_due(*tables);
  }
  if (is_state_due)
    outputs_->state.look(is_before_file_change ? StateWatch::Moment::file_change : StateWatch::Moment::wait);
  return publish(is_before_file_change ? Occasion::file_change : Occasion::wait);
}

bool Results::judge_ending() {
  {
    const auto tables = tracker_.lock();
    tables->collect_results(true);
    tables->judge.release_cast();
  }
  outputs_->state.look(StateWatch::Moment::ending);
  return publish(Occasion::ending);
}

bool Results::judge_last_work() {
  {
    const auto tables = tracker_.lock();
    tables->collect_results(true);
    for (const auto& [handle, context] : tables->contexts) context->stop_scanning();
    tables->judge.run();
    tables->judge.release_cast();
    judge_host_reads(*tables, true);
  }
  return publish(Occasion::exit);
}

bool Results::has_open_work() {
  const auto tables = tracker_.lock();
  return tables->awaits_results() || !tables->batch.is_empty() || tracker_.has_unscanned_state() ||
         tables->judge.has_events() || tables->judge.holds_cast() || outputs_->is_publishing ||
         outputs_->wants_stop || outputs_->state.is_due(*tables);
}

bool Results::collect() {
  const auto tables = tracker_.lock();
  tables->collect_results(true);
  return tables->awaits_results();
}

bool Results::await_scans(std::chrono::milliseconds patience, uint64_t until) {
  return tracker_.await_scans([until](const PendingScans::Scan& scan) { return scan.time <= until; },
                              patience);
}

bool Results::wants_stop() {
  return outputs_->wants_stop;
}

StopCause Results::stop_cause() {
  return {outputs_->guilty_sequence, outputs_->guilty_thread};
}

void Results::resume() {
  // What has been judged since followed from the same fault.
  publish();
  const auto teller = outputs_->teller.lock();
  teller->verdicts.resume();
  outputs_->wants_stop = false;
}

void Results::hold_stops(bool are_held) {
  publish();
  const auto teller = outputs_->teller.lock();
  if (outputs_->holder_of_stops.exchange(are_held ? getpid() : 0) != 0) teller->verdicts.resume();
}

Records& Results::records() {
  return outputs_->records;
}

uint64_t Results::submitted() {
  return tracker_.lock()->judge.submitted();
}

Coverage Results::coverage() {
  return tracker_.coverage(*tracker_.lock());
}

bool Results::has_seen_launches() {
  for (int tries = 0; tries < 200; ++tries) {
    if (const auto tables = tracker_.try_lock()) return tracker_.launches(*tables) > 0;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  // A process that keeps the lock this busy has had work.
  return true;
}

void Results::write_summary(std::optional<int> exit_status) {
  const auto teller = outputs_->teller.lock();
  if (outputs_->has_closed.exchange(true)) return;
  announce_reached_limits();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  Summary summary;
  summary.steps = tracker_.steps().current();
  summary.peak_host_bytes = static_cast<uint64_t>(usage.ru_maxrss) << 10;
  summary.is_stopped = !exit_status;
  std::vector<SiteBirths> births;
  {
    const auto tables = tracker_.lock();
    summary.coverage = tracker_.coverage(*tables);
    summary.operators = tables->judge.operator_calls();
    births = tables->judge.births();
    summary.peak_device_bytes = tables->allocations.peak_bytes();
    for (const auto& [handle, context] : tables->contexts) {
      if (!context->pending()) continue;
      summary.scan_launches += context->scanner().launches();
      summary.scanned_bytes += context->scanner().bytes_scanned();
    }
  }
  on_large_stack([&] {
    summary.sites = teller->verdicts.close(births);
    const Excuses& excuses = teller->verdicts.excuses();
    summary.unmatched = selection_.unmatched(excuses.matched_skips());
    std::ranges::move(excuses.unmatched_in_files(), std::back_inserter(summary.unmatched));
    // A test runner gives the status of a stop for the findings that it was left.
    const bool is_explained = exit_status == kStopStatus && outputs_->records.count_stops() > 0;
    if (exit_status && !is_explained)
      summary.first_cause = outputs_->failure_log.first_cause(*exit_status, summary);
    teller->reporter.close(summary);
  });
}

FailureLog& Results::failure_log() {
  return outputs_->failure_log;
}

void Results::hold_across_forks() {
  outputs_->failure_log.hold_across_forks();
  outputs_->records.hold_across_forks();
  outputs_->teller.hold_across_forks();
}

bool Results::publish(Occasion occasion) {
  const bool is_ending = occasion == Occasion::ending || occasion == Occasion::exit;
  const bool may_call_cuda = occasion == Occasion::wait || occasion == Occasion::ending;
  const bool is_on_programs_thread = may_call_cuda || occasion == Occasion::file_change;
  announce_reached_limits();
  // What another thread has taken must be out before the program goes on to print.
  if (!is_ending && !tracker_.lock()->judge.has_events() && !outputs_->is_publishing) return wants_stop();
  const auto teller = outputs_->teller.lock();
  outputs_->is_publishing = true;
  std::vector<LineageEvent> events = tracker_.lock()->judge.take_events();
  std::vector<Telling> tellings = std::exchange(teller->deferred, {});
  on_large_stack([&] {
    std::ranges::move(teller->verdicts.hear(std::move(events)), std::back_inserter(tellings));
    const bool has_trained = tracker_.steps().has_trained();
    if (auto judgement = is_ending ? teller->verdicts.take_unused_loss(has_trained) : std::nullopt)
      tellings.emplace_back(*std::move(judgement));
  });

  if (occasion == Occasion::background && teller->defer(tellings)) return wants_stop();
  teller->deferred_since.reset();

  const Finding* stop = nullptr;
  std::vector<Judgement*> in_full;
  for (Telling& telling : tellings) {
    auto* const judgement = std::get_if<Judgement>(&telling);
    if (!judgement || !judgement->is_told_in_full) continue;
    in_full.push_back(judgement);
    judgement->is_held = judgement->stops && outputs_->holder_of_stops == getpid();
    if (judgement->stops && !judgement->is_held) stop = &judgement->finding;
  }
  outputs_->state.name_tensors(in_full);
  // What the program printed before belongs above the report.
  if (stop && is_on_programs_thread && !tracker_.config().raise) flush_program_output(true);
  if (!tellings.empty()) {
    on_large_stack([&] {
      // Findings first, so that a birth in the same lot has the same line.
      for (const Telling& telling : std::views::reverse(tellings))
        teller->explainer.explain(telling, may_call_cuda);
      for (const Telling& telling : tellings) teller->reporter.publish(telling);
    });
  }
  if (stop) {
    outputs_->guilty_sequence = stop->taint.birth->sequence;
    outputs_->guilty_thread = (stop->escape ? stop->escape->site : stop->taint.birth->site).python_thread;
    outputs_->wants_stop = true;
  }
  outputs_->is_publishing = false;
  return wants_stop();
}

// The host reads managed memory with no copy to tell us. A non-finite result there that is overwritten, or
// left behind at exit, without any kernel having read it, can only have been meant for the host.
void Results::judge_host_reads(Tables& tables, bool is_exiting) {
  std::erase_if(tables.host_visible, [&](const VersionRef& version) {
    if (version->was_read) return true;
    const std::vector<Piece> standing = tables.ledger.pieces(version->view->span());
    if (!is_exiting && std::ranges::find(standing, version, &Piece::version) != standing.end()) return false;
    const auto read = std::make_shared<Work>(
        Work{Work::Kind::download, tables.steps.new_site(version->taints.front().birth->site.device)});
    read->site.op = "a read of managed or mapped memory";
    read->inputs.push_back({.view = *version->view, .is_bound_only = true, .version = version});
    tables.judge.submit(read);
    return true;
  });
  std::ranges::move(tables.judge.take_shared_versions(), std::back_inserter(tables.host_visible));
  tables.judge.run();
}

}  // namespace nanwatch
