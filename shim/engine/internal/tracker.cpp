#include "engine/internal/tracker.h"

#include <thread>

#include "base/deadline.h"
#include "device/driver_scopes.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// The thread that is flushing can be stuck behind a kernel that waits for this very thread.
constexpr auto kFlushPatience = 1s;

}  // namespace

void Tracker::note_capture_begun() {
  const std::unique_lock unasked(capture_start_, deadline_in(kCapturePatience));
  ++open_captures_;
}

Coverage Tracker::coverage(const Tables& tables) const {
  Coverage coverage = tables.coverage;
  const uint64_t passed = passed_launches_;
  coverage.launches += passed;
  coverage.outside_window += passed;
  return coverage;
}

Timeline& Tracker::timeline(Tables& tables) const {
  tables.timeline.note_unknown_launches(passed_launches_);
  return tables.timeline;
}

void Tracker::launch(const StreamRef& stream, ScanList& scans, const Snapshot* snapshot) {
  if (scans.requests.empty()) return;
  // A result is taken to show that the stream's earlier scans have run, so they have to keep their order.
  flush_batch();
  put_gated_last(scans.requests);
  ScanOptions options{.revocable = scans.is_revocable, .is_in_graph = stream.is_capturing()};
  if (stream.is_capturing()) {
    const auto tables = lock();
    options.head = stream.capture()->head_in(*stream.context());
  }
  const size_t launched = scan(*stream.context(), stream.handle(), scans.requests, options, snapshot);
  if (launched == scans.requests.size()) return;
  const auto tables = lock();
  if (stream.is_capturing()) {
    stream.capture()->has_missing_scans = true;
    return;
  }
  for (const ScanRequest& request : std::span(scans.requests).subspan(launched))
    stream.context()->pending()->cancel(request.ticket);
}

void Tracker::probe_arrivals(const StreamRef& stream) {
  if (!stream.can_scan() || stream.is_capturing() || steps_.is_between_samples()) return;
  ScanList scans;
  {
    const auto tables = lock();
    for (const WorkRef& probe : tables->ledger.probe_arrivals()) {
      OptionalTickets tickets;
      for (const Output& output : probe->outputs)
        tickets.push_back(tables->open_scan(stream, output.view, true, scans));
      tables->submit(*stream.context(), probe, tickets);
    }
  }
  launch(stream, scans);
}

void Tracker::scan_state() {
  ScanList scans;
  std::optional<StreamRef> stream;
  {
    const auto tables = lock();
    stream = tables->trail.stream_of_state();
    if (stream && stream->can_scan()) {
      tables->trail.look_back(*stream, scans);
    } else if (stream) {
      tables->trail.end();
    }
    note_state_of(*tables);
  }
  if (stream) launch(*stream, scans);
}

bool Tracker::await_scans(const PendingScans::Filter& filter, std::chrono::milliseconds patience) {
  flush_batch();
  // The driver may hold locks during a callback, which the scans could need.
  if (NoCudaCalls::is_active()) return false;
  Clock::time_point last_progress = Clock::now();
  for (uint64_t seen = 0;; std::this_thread::sleep_for(50us)) {
    const auto tables = lock();
    tables->collect_results(true);
    bool is_awaited = false;
    tables->for_each_pending([&](const PendingScans& pending) { is_awaited |= pending.awaits(filter); });
    if (!is_awaited) return true;
    if (seen != tables->judge.delivered()) last_progress = Clock::now();
    seen = tables->judge.delivered();
    if (Clock::now() - last_progress <= patience) continue;
    // One that the ring may have lost is not waited for twice.
    tables->for_each_pending([&](PendingScans& pending) { pending.drop_lost(filter); });
    return false;
  }
}

void Tracker::launch_batch() {
  std::unique_lock only_one(flushing_, std::try_to_lock);
  if (!only_one && (NoCudaCalls::is_active() || !only_one.try_lock_until(deadline_in(kFlushPatience))))
    return lock()->batch.distrust();
  const ScanBatch::Flush flush = lock()->batch.begin_flush();
  if (flush.requests.empty()) return;
  const size_t launched = flush.context->can_scan() ? scan(*flush.context, flush.stream, flush.requests,
                                                           {.revocable = flush.is_revocable,
                                                            .is_in_graph = flush.capture != nullptr,
                                                            .head = flush.head},
                                                           nullptr)
                                                    : 0;
  lock()->batch.end_flush(flush, launched);
}

size_t Tracker::scan(Context& context, CUstream stream, std::span<const ScanRequest> requests,
                     ScanOptions options, const Snapshot* snapshot) const {
  options.measure_smallest = config_.mode == DebugMode::check_all_for_overflow;
  const ContextScope current(driver(), context.handle());
  return snapshot ? context.scanner().look_after(stream, *snapshot, requests, options)
                  : context.scanner().scan(stream, requests, options);
}

}  // namespace nanwatch
