#include "watch/results.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "stacks/python_calls.h"
#include "watch/session.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kBusyPause = 2ms;
constexpr auto kIdlePause = 50ms;
// How long a finding waits for the program to synchronise before the reader ends the process itself.
constexpr auto kStopGrace = 10s;
constexpr auto kExitPatience = 5s;

// Held while verdicts are written, so that they keep their order and a stop cannot cut a report short.
std::mutex reporting;
bool has_closed = false;
// Results in managed memory that the host has had the chance to read.
std::vector<ValueRef>& visible_values() {
  static auto* const values = new std::vector<ValueRef>;
  return *values;
}

// After these the context runs nothing more.
bool is_fatal(CUresult status) {
  switch (status) {
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
      return true;
    default:
      return false;
  }
}

// The rest of this group needs the session's mutex.
bool collect(Session& session, bool thorough) {
  bool any = false;
  for (const auto& [handle, context] : session.contexts) {
    if (context->pending) any |= context->pending->collect(thorough);
  }
  session.judge.run();
  return any;
}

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
  if (!session.judge.has_verdicts()) return session.judge.wants_stop();
  lock.unlock();

  const std::lock_guard in_order(reporting);
  lock.lock();
  const std::vector<Verdict> verdicts = session.judge.take_verdicts();
  const bool wants_stop = session.judge.wants_stop();
  lock.unlock();
  for (const Verdict& verdict : verdicts) session.reporter.publish(verdict);
  return wants_stop;
}

// Needs `reporting`.
void write_summary(Session& session, bool is_stopped) {
  if (std::exchange(has_closed, true)) return;
  Summary summary{
      .steps = session.step(), .is_stopped = is_stopped, .unmatched = session.selection.unmatched()};
  {
    const std::lock_guard lock(session.mutex);
    summary.coverage = session.coverage;
    summary.lingering = session.judge.lingering();
  }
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
  write_summary(session, true);
  _exit(kStopStatus);
}

void read_in_background(Session& session) {
  Clock::time_point last_calm = Clock::now();
  while (Session::if_started()) {
    std::unique_lock lock(session.mutex);
    const bool is_busy = collect(session, false) || awaits(session, any_scan);
    lock.unlock();
    if (!publish(session)) last_calm = Clock::now();
    if (Clock::now() - last_calm > kStopGrace) stop(session, true);
    std::this_thread::sleep_for(is_busy ? kBusyPause : kIdlePause);
  }
}

void finish_at_exit(Session& session) {
  await_scans(session, any_scan, kExitPatience);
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
  write_summary(session, false);
}

}  // namespace

void start_reading_results() {
  static std::atomic<bool> has_started = false;
  if (has_started.exchange(true)) return;
  // Registered after the driver's own handlers, so it runs while scans can still finish.
  std::atexit([] { with_running_session(finish_at_exit); });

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

void on_work_done(Session& session, CUresult status) {
  const Reader faulted = is_fatal(status) && session.has_driver() ? current_reader(session) : Reader{};
  std::unique_lock lock(session.mutex);
  collect(session, true);
  for (const auto& [handle, context] : session.contexts) {
    if (handle != faulted.context || !context->can_scan.exchange(false)) continue;
    context->pending->give_up();
  }
  judge_visible_values(session, false);
  const bool wants_stop = session.judge.wants_stop();
  lock.unlock();

  // What the program printed before belongs above the report.
  if (wants_stop && !session.config.raise) flush_program_output();
  if (publish(session)) stop(session, true);
}

void wait_for_stream(Session& session, const Queue& queue) {
  const ContextScope current(session.driver(), queue.context->handle);
  on_work_done(session, session.driver().cuStreamSynchronize_fn(queue.stream));
}

bool await_scans(Session& session, const PendingScans::Filter& filter, std::chrono::milliseconds patience) {
  Clock::time_point last_progress = Clock::now();
  for (uint64_t seen = 0;; std::this_thread::sleep_for(50us)) {
    const std::lock_guard lock(session.mutex);
    collect(session, true);
    if (!awaits(session, filter)) return true;
    if (seen != session.judge.delivered()) last_progress = Clock::now();
    seen = session.judge.delivered();
    if (Clock::now() - last_progress > patience) return false;
  }
}

}  // namespace nanwatch
