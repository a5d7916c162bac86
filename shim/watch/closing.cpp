#include "watch/closing.h"

#include <sys/resource.h>

#include <cstdlib>
#include <set>
#include <thread>

#include "base/large_stack.h"
#include "base/signals.h"
#include "base/standard_error.h"
#include "report/limits.h"
#include "stacks/python_calls.h"
#include "watch/failed_allocations.h"
#include "watch/failed_calls.h"
#include "watch/results.h"
#include "watch/session.h"
#include "watch/stop.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kExitPause = 200ms;
constexpr auto kExitPatience = 5s;
constexpr auto kLastKernelPatience = 1000ms;
// The reader needs the session's mutex, which the interrupted code may be holding for good.
constexpr auto kReaderPatience = 300ms;

// A request to the reader, from a thread that can do nothing but wait.
enum class Handover : uint8_t { none, asked, begun, done };
std::atomic<Handover> handover = Handover::none;
std::atomic<int> handed_status = 0;
std::atomic<bool> has_finished = false;

bool any_scan(const PendingScans::Scan&) {
  return true;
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

// Whatever has not reported by now counts as unchecked. It calls no CUDA.
void judge_and_close(Session& session, int exit_status) {
  {
    const std::lock_guard lock(session.mutex);
    collect_results(session, true);
    for (const auto& [handle, context] : session.contexts) {
      context->can_scan = false;
      if (context->pending) context->pending->give_up();
    }
    session.judge.run();
    judge_visible_values(session, true);
  }
  allow_filling_standard_error();
  if (publish_verdicts(session)) insist_on_stop_status();
  write_summary(session, has_stop_status() ? std::nullopt : std::optional(exit_status));
}

void finish(Session& session, int exit_status) {
  if (is_stopping() || has_finished.exchange(true)) return;
  settle_failed_allocation(session);
  if (!await_scans(session, any_scan, kExitPause)) look_for_faults(session, 0ms);
  const bool is_moving = await_scans(session, any_scan, kExitPatience);
  look_for_faults(session, is_moving ? kLastKernelPatience : 0ms);
  judge_and_close(session, exit_status);
}

// The interrupted code may hold any lock, malloc's and the driver's included.
void have_the_reader_finish(int exit_status) {
  if (!Session::if_started() || is_stopping() || has_finished.exchange(true)) return;
  handed_status = exit_status;
  handover = Handover::asked;
  const Clock::time_point start = Clock::now();
  while (handover != Handover::done &&
         Clock::now() - start < (handover == Handover::asked ? kReaderPatience : kExitPatience))
    std::this_thread::sleep_for(1ms);
}

void on_process_exit(int status, void* /*unused*/) {
  if (Guard::is_inside() || is_in_signal_handler()) {
    have_the_reader_finish(status & 0xFF);
  } else {
    with_running_session([&](Session& session) { finish(session, status & 0xFF); });
  }
  // glibc goes on with the remaining handlers, and takes the new status.
  if (has_stop_status() && status != kStopStatus) std::exit(kStopStatus);
}

}  // namespace

void close_at_exit() {
  on_exit(on_process_exit, nullptr);
}

void close_before_immediate_exit(int status) {
  with_running_session([&](Session& session) {
    // A worker that has only checked CPU tensors has nothing pending, and its counts are its parent's.
    std::unique_lock lock(session.mutex);
    const bool has_used_the_gpu = !session.contexts.empty();
    lock.unlock();
    if (has_used_the_gpu) finish(session, status & 0xFF);
  });
  if (has_stop_status()) leave_at_once();
}

void close_if_asked(Session& session) {
  if (handover != Handover::asked) return;
  {
    const std::lock_guard lock(session.mutex);
    handover = Handover::begun;
  }
  for (const Clock::time_point start = Clock::now(); Clock::now() - start < kExitPause;) {
    std::this_thread::sleep_for(1ms);
    const std::lock_guard lock(session.mutex);
    collect_results(session, true);
    if (!awaits_results(session)) break;
  }
  judge_and_close(session, handed_status);
  handover = Handover::done;
}

Coverage coverage_so_far(Session& session) {
  const std::lock_guard lock(session.mutex);
  Coverage coverage = session.coverage;
  coverage.launches += session.passed_launches;
  coverage.outside_window += session.passed_launches;
  return coverage;
}

void write_summary(Session& session, std::optional<int> exit_status) {
  static bool has_closed = false;
  const std::lock_guard in_order(session.reporting);
  if (std::exchange(has_closed, true)) return;
  announce_reached_limits();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  Summary summary{.steps = session.step(),
                  .peak_host_bytes = static_cast<uint64_t>(usage.ru_maxrss) << 10,
                  .is_stopped = !exit_status,
                  .unmatched = session.selection.unmatched(),
                  .coverage = coverage_so_far(session)};
  {
    const std::lock_guard lock(session.mutex);
    summary.operators = session.judge.operator_calls();
    for (const auto& [handle, context] : session.contexts) {
      if (!context->pending) continue;
      summary.scan_launches += context->scanner->launches();
      summary.scanned_bytes += context->scanner->bytes_scanned();
    }
    summary.lingering = session.judge.lingering();
    summary.peak_device_bytes = session.allocations.peak_bytes();
  }
  on_large_stack([&] {
    if (exit_status) summary.first_cause = session.failures.first_cause(*exit_status, summary);
    session.reporter.close(summary);
  });
}

}  // namespace nanwatch
