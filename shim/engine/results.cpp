#include "engine/results.h"

#include <sys/resource.h>

#include <algorithm>
#include <thread>

#include "base/large_stack.h"
#include "engine/internal/tracker.h"
#include "failures/failure_log.h"
#include "report/limits.h"
#include "report/reporter.h"
#include "stacks/python_calls.h"

namespace nanwatch {

struct Results::Outputs {
  explicit Outputs(const Config& config) : reporter(config), failure_log(config, reporter.lock()->events()) {}

  // Held while events are written, so that they keep their order and a stop cannot cut a report short. It is
  // taken before the tracker's lock.
  Guarded<Reporter> reporter;
  FailureLog failure_log;
  std::atomic<bool> is_publishing = false;
  std::atomic<bool> has_closed = false;
};

Results::Results(Tracker& tracker, Selection& selection)
    : tracker_(tracker), selection_(selection), outputs_(std::make_unique<Outputs>(tracker.config())) {}

Results::~Results() = default;

bool Results::poll() {
  const auto tables = tracker_.lock();
  return tables->collect_results(false) || tables->awaits_results();
}

bool Results::publish() {
  announce_reached_limits();
  {
    const auto tables = tracker_.lock();
    // What another thread has taken must be out before the program goes on to print.
    if (!tables->judge.has_events() && !outputs_->is_publishing) return tables->judge.wants_stop();
  }
  const auto reporter = outputs_->reporter.lock();
  std::vector<LineageEvent> events;
  bool wants_stop = false;
  {
    const auto tables = tracker_.lock();
    events = tables->judge.take_events();
    wants_stop = tables->judge.wants_stop();
    outputs_->is_publishing = true;
  }
  on_large_stack([&] {
    for (const LineageEvent& event : events) reporter->publish(event);
  });
  outputs_->is_publishing = false;
  return wants_stop;
}

bool Results::judge_finished_work() {
  bool is_news = false;
  {
    const auto tables = tracker_.lock();
    tables->collect_results(true);
    judge_host_reads(*tables, false);
    is_news = tables->judge.wants_stop() && tables->judge.has_events();
  }
  // What the program printed before belongs above the report.
  if (is_news && !tracker_.config().raise) flush_program_output(true);
  return publish();
}

bool Results::judge_last_work() {
  {
    const auto tables = tracker_.lock();
    tables->collect_results(true);
    for (const auto& [handle, context] : tables->contexts) context->stop_scanning();
    tables->judge.run();
    judge_host_reads(*tables, true);
  }
  return publish();
}

bool Results::has_open_work() {
  const auto tables = tracker_.lock();
  return tables->awaits_results() || !tables->batch.is_empty() || tables->judge.wants_stop();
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
  return tracker_.lock()->judge.wants_stop();
}

StopCause Results::stop_cause() {
  return tracker_.lock()->judge.stop_cause();
}

void Results::resume() {
  tracker_.lock()->judge.resume();
}

std::string Results::last_headline() {
  return outputs_->reporter.lock()->last_headline();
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
  const auto reporter = outputs_->reporter.lock();
  if (outputs_->has_closed.exchange(true)) return;
  announce_reached_limits();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  Summary summary;
  summary.steps = tracker_.steps().current();
  summary.peak_host_bytes = static_cast<uint64_t>(usage.ru_maxrss) << 10;
  summary.is_stopped = !exit_status;
  summary.unmatched = selection_.unmatched();
  {
    const auto tables = tracker_.lock();
    summary.coverage = tracker_.coverage(*tables);
    summary.operators = tables->judge.operator_calls();
    summary.lingering = tables->judge.lingering();
    summary.peak_device_bytes = tables->allocations.peak_bytes();
    for (const auto& [handle, context] : tables->contexts) {
      if (!context->pending()) continue;
      summary.scan_launches += context->scanner().launches();
      summary.scanned_bytes += context->scanner().bytes_scanned();
    }
  }
  on_large_stack([&] {
    if (exit_status) summary.first_cause = outputs_->failure_log.first_cause(*exit_status, summary);
    reporter->close(summary);
  });
}

FailureLog& Results::failure_log() {
  return outputs_->failure_log;
}

void Results::hold_across_forks() {
  outputs_->failure_log.hold_across_forks();
  outputs_->reporter.hold_across_forks();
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
