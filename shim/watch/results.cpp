#include "watch/results.h"

#include <pthread.h>

#include <algorithm>
#include <thread>

#include "base/large_stack.h"
#include "base/signals.h"
#include "report/limits.h"
#include "stacks/python_calls.h"
#include "watch/closing.h"
#include "watch/failed_calls.h"
#include "watch/operation.h"
#include "watch/session.h"
#include "watch/stalls.h"
#include "watch/stop.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kBusyPause = 2ms;
constexpr auto kIdlePause = 50ms;
// How long a finding waits for the program to synchronise before the reader stops it.
constexpr auto kStopGrace = 10s;

std::atomic<bool> is_publishing = false;
uint64_t last_round = 0;  // the session's mutex guards this one
// Results in managed memory that the host has had the chance to read.
std::vector<VersionRef>& visible_values() {
  static auto* const values = new std::vector<VersionRef>;
  return *values;
}

// These two need the session's mutex.
bool awaits(const Session& session, const PendingScans::Filter& filter) {
  return std::ranges::any_of(session.contexts, [&](const auto& entry) {
    return entry.second->pending && entry.second->pending->awaits(filter);
  });
}

void drop_lost(Session& session, const PendingScans::Filter& is_finished) {
  for (const auto& [handle, context] : session.contexts) {
    if (context->pending) context->pending->drop_lost(is_finished);
  }
}

void read_in_background(Session& session) {
  Clock::time_point last_calm = Clock::now();
  StallWatch stalls;
  while (Session::if_started()) {
    close_if_asked(session);
    stalls.look(session);
    std::unique_lock lock(session.mutex);
    const bool is_busy = collect_results(session, false) || awaits_results(session);
    lock.unlock();
    if (!publish_verdicts(session)) last_calm = Clock::now();
    if (Clock::now() - last_calm > kStopGrace) stop_from_background(session);
    std::this_thread::sleep_for(is_busy ? kBusyPause : kIdlePause);
  }
}

}  // namespace

// The host reads managed memory with no copy to tell us. A result that is gone, or that the program leaves
// behind, without any kernel having read it, can only have been meant for the host.
void judge_visible_values(Session& session, bool is_exiting) {
  std::erase_if(visible_values(), [&](const VersionRef& version) {
    if (version->was_read) return true;
    const std::vector<Piece> standing = session.ledger.pieces(version->view->span());
    if (!is_exiting && std::ranges::find(standing, version, &Piece::version) != standing.end()) return false;
    const auto read = std::make_shared<Work>();
    read->kind = Work::Kind::download;
    read->site = session.new_site(version->taints.front().birth->site.device);
    read->site.op = "a read of managed or mapped memory";
    read->inputs.push_back({.view = *version->view, .is_bound_only = true, .version = version});
    session.judge.submit(read);
    return true;
  });
  std::ranges::move(session.judge.take_shared_versions(), std::back_inserter(visible_values()));
  session.judge.run();
}

bool publish_verdicts(Session& session) {
  announce_reached_limits();
  std::unique_lock lock(session.mutex);
  // What the reader has taken must be out before the program goes on to print.
  if (!session.judge.has_events() && !is_publishing) return session.judge.wants_stop();
  lock.unlock();

  const std::lock_guard in_order(session.reporting);
  lock.lock();
  const std::vector<LineageEvent> events = session.judge.take_events();
  const bool wants_stop = session.judge.wants_stop();
  is_publishing = true;
  lock.unlock();
  on_large_stack([&] {
    for (const LineageEvent& event : events) session.reporter.publish(event);
  });
  is_publishing = false;
  return wants_stop;
}

void start_reading_results() {
  static std::atomic<bool> has_started = false;
  if (has_started.exchange(true)) return;
  close_at_exit();

  start_thread([](void*) -> void* {
    pthread_setname_np(pthread_self(), "nanwatch");
    with_running_session(read_in_background);
    return nullptr;
  });
}

bool collect_results(Session& session, bool thorough) {
  bool any = false;
  for (const auto& [handle, context] : session.contexts) {
    if (context->pending) any |= context->pending->collect(thorough);
  }
  session.judge.run();
  if (session.judge.take_unsampled_sighting()) session.check_all_for_a_while();
  return any;
}

bool awaits_results(const Session& session) {
  size_t awaited = 0;
  for (const auto& [handle, context] : session.contexts)
    awaited += context->pending ? context->pending->awaited() : 0;
  return awaited > session.batch.size();
}

uint64_t time_now(Session& session) {
  const std::lock_guard lock(session.mutex);
  session.timeline.note_unknown_launches(session.passed_launches);
  return session.timeline.now();
}

void note_finished(Session& session, const Timeline::Stream& stream, uint64_t time) {
  const std::lock_guard lock(session.mutex);
  session.rounds += std::exchange(last_round, time) != time;
  drop_lost(session, [&](const PendingScans::Scan& scan) {
    return scan.time <= time &&
           (stream.handle == 0 ? scan.stream.context == stream.context : scan.stream == stream);
  });
  if (stream.handle == 0) return session.timeline.note_context_finished(stream.context, time);
  session.timeline.note_finished(stream, time);
}

void watch_wait(Call& call, CUcontext context, CUstream stream) {
  if (call.is_only_observed) return;
  Session& session = call.session;
  session.batch.flush(session);
  const uint64_t time = time_now(session);
  if (call.result() == CUDA_ERROR_NOT_READY) return;
  if (call.succeeds()) {
    if (stream) session.driver().cuStreamGetCtx_fn(stream, &context);
    if (!context) session.driver().cuCtxGetCurrent_fn(&context);
    note_finished(session, Queue::key_of(context, stream), time);
  }
  on_work_done(call);
}

void on_work_done(Call& call) {
  const NoCancel no_cancel;
  if (is_fatal(call.result())) report_device_fault(call.session, name_as_called(call), call.result());
  on_work_done(call.session);
}

bool judge_finished_work(Session& session) {
  std::unique_lock lock(session.mutex);
  collect_results(session, true);
  judge_visible_values(session, false);
  const bool is_news = session.judge.wants_stop() && session.judge.has_events();
  lock.unlock();

  // What the program printed before belongs above the report.
  if (is_news && !session.config.raise) flush_program_output(true);
  return publish_verdicts(session);
}

void on_work_done(Session& session) {
  if (judge_finished_work(session) || is_stopping()) stop_here(session);
}

void wait_for_stream(Session& session, const Queue& queue) {
  session.batch.flush(session);
  const ContextScope current(session.driver(), queue.context->handle);
  const uint64_t time = time_now(session);
  const CUresult status = session.driver().cuStreamSynchronize_fn(queue.stream);
  if (status == CUDA_SUCCESS) note_finished(session, queue.key(), time);
  if (is_fatal(status)) report_device_fault(session, "the wait that --sync adds", status);
  on_work_done(session);
}

bool await_scans(Session& session, const PendingScans::Filter& filter, std::chrono::milliseconds patience) {
  session.batch.flush(session);
  Clock::time_point last_progress = Clock::now();
  for (uint64_t seen = 0;; std::this_thread::sleep_for(50us)) {
    const std::lock_guard lock(session.mutex);
    collect_results(session, true);
    if (!awaits(session, filter)) return true;
    if (seen != session.judge.delivered()) last_progress = Clock::now();
    seen = session.judge.delivered();
    if (Clock::now() - last_progress <= patience) continue;
    // One that the ring may have lost is not waited for twice.
    drop_lost(session, filter);
    return false;
  }
}

}  // namespace nanwatch
