#include "watch/results.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <set>
#include <thread>

#include "report/log.h"
#include "stacks/python_calls.h"
#include "watch/failed_allocations.h"
#include "watch/failed_calls.h"
#include "watch/operation.h"
#include "watch/session.h"
#include "watch/stalls.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kBusyPause = 2ms;
constexpr auto kIdlePause = 50ms;
// How long a finding waits for the program to synchronise before the reader ends the process itself.
constexpr auto kStopGrace = 10s;
constexpr auto kExitPause = 200ms;
constexpr auto kExitPatience = 5s;
constexpr auto kLastKernelPatience = 1000ms;

// Held while verdicts are written, so that they keep their order and a stop cannot cut a report short.
std::mutex reporting;
bool has_closed = false;
std::atomic<bool> is_publishing = false;
uint64_t last_round = 0;  // the session's mutex guards this one
// Results in managed memory that the host has had the chance to read.
std::vector<ValueRef>& visible_values() {
  static auto* const values = new std::vector<ValueRef>;
  return *values;
}

// The rest of this group needs the session's mutex.
bool awaits(const Session& session, const PendingScans::Filter& filter) {
  return std::ranges::any_of(session.contexts, [&](const auto& entry) {
    return entry.second->pending && entry.second->pending->awaits(filter);
  });
}

bool any_scan(const PendingScans::Scan&) {
  return true;
}

// The host reads managed memory with no copy to tell us. A result that is gone, or that the program leaves
// behind, without any kernel having read it, can only have been meant for the host.
void judge_visible_values(Session& session, bool is_exiting) {
  std::erase_if(visible_values(), [&](const ValueRef& value) {
    if (value->was_read) return true;
    const std::vector<Piece> standing = session.ledger.pieces(value->view->span());
    if (!is_exiting && std::ranges::find(standing, value, &Piece::value) != standing.end()) return false;
    const auto read = std::make_shared<Work>();
    read->kind = Work::Kind::download;
    read->label = session.new_label(value->marks.front().birth->label.device);
    read->label.op = "a read of managed or mapped memory";
    read->inputs.push_back({.view = *value->view, .is_bound_only = true, .value = value});
    session.judge.submit(read);
    return true;
  });
  std::ranges::move(session.judge.take_shared_values(), std::back_inserter(visible_values()));
  session.judge.run();
}

// Returns whether the program is to stop.
bool publish(Session& session) {
  std::unique_lock lock(session.mutex);
  // What the reader has taken must be out before the program goes on to print.
  if (!session.judge.has_verdicts() && !is_publishing) return session.judge.wants_stop();
  lock.unlock();

  const std::lock_guard in_order(reporting);
  lock.lock();
  const std::vector<Verdict> verdicts = session.judge.take_verdicts();
  const bool wants_stop = session.judge.wants_stop();
  is_publishing = true;
  lock.unlock();
  for (const Verdict& verdict : verdicts) session.reporter.publish(verdict);
  is_publishing = false;
  return wants_stop;
}

// Needs `reporting`. There is no status if it is we who end the process.
void write_summary(Session& session, std::optional<int> exit_status) {
  if (std::exchange(has_closed, true)) return;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  Summary summary{.steps = session.step(),
                  .peak_host_bytes = static_cast<uint64_t>(usage.ru_maxrss) << 10,
                  .is_stopped = !exit_status,
                  .unmatched = session.selection.unmatched()};
  {
    const std::lock_guard lock(session.mutex);
    summary.coverage = session.coverage;
    summary.coverage.launches += session.passed_launches;
    summary.coverage.outside_window += session.passed_launches;
    summary.operators = session.judge.operator_calls();
    for (const auto& [handle, context] : session.contexts) {
      if (!context->pending) continue;
      summary.scan_launches += context->scanner->launches();
      summary.scanned_bytes += context->scanner->bytes_scanned();
    }
    summary.lingering = session.judge.lingering();
    summary.peak_device_bytes = session.allocations.peak_bytes();
  }
  if (exit_status) summary.first_cause = session.failures.first_cause(*exit_status, summary);
  session.reporter.close(summary);
}

void stop(Session& session, bool may_raise) {
  if (may_raise && session.config.raise) {
    std::unique_lock in_order(reporting);
    const std::string headline = session.reporter.last_headline();
    in_order.unlock();
    if (raise_in_python(headline)) {
      const std::lock_guard lock(session.mutex);
      session.judge.resume();
      return;
    }
  }
  flush_program_output();
  const std::lock_guard in_order(reporting);
  write_summary(session, std::nullopt);
  _exit(kStopStatus);
}

void read_in_background(Session& session) {
  Clock::time_point last_calm = Clock::now();
  StallWatch stalls;
  while (Session::if_started()) {
    stalls.look(session);
    std::unique_lock lock(session.mutex);
    const bool is_busy = collect_results(session, false) || awaits_results(session);
    lock.unlock();
    if (!publish(session)) last_calm = Clock::now();
    if (Clock::now() - last_calm > kStopGrace) stop(session, true);
    std::this_thread::sleep_for(is_busy ? kBusyPause : kIdlePause);
  }
}

// The last kernels may have no scan after them. Any other stream than this one may have been destroyed.
void await_legacy_stream(Session& session, std::chrono::milliseconds patience) {
  if (session.open_captures > 0) return;
  const Clock::time_point deadline = Clock::now() + patience;
  while (Clock::now() < deadline &&
         session.driver().cuStreamQuery_fn(CU_STREAM_LEGACY) == CUDA_ERROR_NOT_READY)
    std::this_thread::sleep_for(1ms);
}

// A program that checks nothing may leave without any call having told it of a fault.
void look_for_faults(Session& session, std::chrono::milliseconds patience) {
  std::set<CUcontext> busy;
  {
    const std::lock_guard lock(session.mutex);
    for (const Timeline::Unfinished& open : session.timeline.unfinished(nullptr))
      busy.insert(static_cast<CUcontext>(const_cast<void*>(open.stream.context)));
  }
  for (const CUcontext context : busy) {
    const ContextScope current(session.driver(), context);
    await_legacy_stream(session, patience);
    probe_for_fault(session, "exit");
  }
}

void finish_at_exit(Session& session, int exit_status) {
  static std::atomic<bool> has_run = false;
  if (has_run.exchange(true)) return;
  settle_failed_allocation(session);
  if (!await_scans(session, any_scan, kExitPause)) look_for_faults(session, 0ms);
  const bool is_moving = await_scans(session, any_scan, kExitPatience);
  look_for_faults(session, is_moving ? kLastKernelPatience : 0ms);
  {
    const std::lock_guard lock(session.mutex);
    for (const auto& [handle, context] : session.contexts) {
      context->can_scan = false;
      if (context->pending) context->pending->give_up();
    }
    session.judge.run();
    judge_visible_values(session, true);
  }
  if (publish(session)) stop(session, false);
  const std::lock_guard in_order(reporting);
  write_summary(session, exit_status);
}

}  // namespace

void close_at_exit() {
  on_exit(
      [](int status, void*) {
        with_running_session([&](Session& session) { finish_at_exit(session, status & 0xFF); });
      },
      nullptr);
}

void start_reading_results() {
  static std::atomic<bool> has_started = false;
  if (has_started.exchange(true)) return;
  close_at_exit();

  // The program's signals are for its own threads.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  pthread_t reader{};
  const auto read = [](void*) -> void* {
    pthread_setname_np(pthread_self(), "nanwatch");
    with_running_session(read_in_background);
    return nullptr;
  };
  if (pthread_create(&reader, nullptr, read, nullptr) == 0) pthread_detach(reader);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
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

void on_work_done(Session& session) {
  std::unique_lock lock(session.mutex);
  collect_results(session, true);
  judge_visible_values(session, false);
  const bool wants_stop = session.judge.wants_stop();
  lock.unlock();

  // What the program printed before belongs above the report.
  if (wants_stop && !session.config.raise) flush_program_output();
  if (publish(session)) stop(session, true);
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

void stop_for(Session& session, std::string_view last_words) {
  flush_program_output();
  print_report(last_words);
  stop(session, false);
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
    if (Clock::now() - last_progress > patience) return false;
  }
}

}  // namespace nanwatch
