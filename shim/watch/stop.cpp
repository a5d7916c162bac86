#include "watch/stop.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "base/log.h"
#include "base/signals.h"
#include "base/standard_error.h"
#include "stacks/python_calls.h"
#include "watch/closing.h"
#include "watch/open_files.h"
#include "watch/operation.h"
#include "watch/session.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kWatchdogPause = 10ms;
constexpr auto kWakeDelay = 200ms;
// For a thread that is not the main one, which cannot be asked whether it is only cleaning up.
constexpr auto kThreadCleanUpTime = 2s;
// Time in which a file is being written does not count towards the first three.
constexpr auto kDeliveryPatience = 10s;
constexpr auto kUnwindingPatience = 30s;
constexpr auto kExitPatience = 5s;
constexpr auto kLongestStop = 10min;

enum class Stage : uint8_t { reported, unwinding, exiting };

// Each is the id of the process that it holds for, so that a forked child starts afresh.
std::atomic<pid_t> stopping_process = 0;
std::atomic<pid_t> process_with_stop_status = 0;

std::atomic<Stage> stage = Stage::reported;
std::atomic<bool> has_unwinding_thread = false;
std::atomic<bool> is_raising_again = false;
[[gnu::tls_model("initial-exec")]] constinit thread_local Clock::time_point last_raise{};

bool is_this_process(const std::atomic<pid_t>& process) {
  return process.load(std::memory_order_relaxed) != 0 && process == getpid();
}

// Of the calling thread.
bool has_been_stopped() {
  return is_main_thread() ? stage != Stage::reported : last_raise != Clock::time_point{};
}

Interruption interruption_for(Session& session) {
  const std::lock_guard in_order(session.reporting);
  const std::string& headline = session.reporter.last_headline();
  return {headline.empty() ? "nanwatch: stopped" : headline, is_stopping()};
}

bool main_thread_runs_python() {
  if (is_main_thread()) return runs_python();
  const std::vector<Stack> threads = python_threads();
  return !threads.empty() && !threads.front().python.empty();
}

// Exit handlers may meet the program's other threads, and must not change the status by crashing.
[[noreturn]] void run_exit_handlers(Session& session) {
  if (stage.exchange(Stage::exiting) == Stage::exiting) {
    for (;;) pause();
  }
  flush_program_output();
  for (const Clock::time_point start = Clock::now();
       is_any_file_growing(session) && Clock::now() - start < kUnwindingPatience;)
    std::this_thread::sleep_for(kWatchdogPause);
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL})
    std::signal(signal, [](int) { _exit(kStopStatus); });
  std::exit(kStopStatus);
}

Clock::duration patience_at(Stage now) {
  if (now == Stage::exiting) return kExitPatience;
  return now == Stage::unwinding || has_unwinding_thread ? kUnwindingPatience : kDeliveryPatience;
}

void keep_watch(Session& session) {
  const Clock::time_point start = Clock::now();
  Clock::time_point last_progress = start;
  for (Stage seen = Stage::reported;; std::this_thread::sleep_for(kWatchdogPause)) {
    const Clock::time_point now = Clock::now();
    if (std::exchange(seen, stage.load()) != seen || is_any_file_growing(session)) last_progress = now;
    if (now - last_progress > patience_at(seen) || now - start > kLongestStop) break;
    // The main thread turns a request down for as long as it is writing a file.
    if (seen != Stage::reported || now - start < kWakeDelay || !main_thread_runs_python()) continue;
    const Interruption interruption = interruption_for(session);
    if (stage == Stage::reported && raise_on_main_thread(interruption)) wake_main_thread();
  }
  if (stage != Stage::exiting) leave_python();
  leave_at_once();
}

void begin_stop(Session& session) {
  if (stopping_process.exchange(getpid()) == getpid()) return;
  insist_on_stop_status();
  allow_filling_standard_error();
  // Now, since a launcher kills the other ranks as soon as one has gone.
  write_summary(session, std::nullopt);
  const auto watchdog = [](void* watched) -> void* {
    with_session(static_cast<Session*>(watched), keep_watch);
    leave_at_once();
  };
  if (!start_thread(watchdog, &session)) leave_at_once();
}

void after_catchable_raise(Session& session) {
  print_report(gaps_before_stop(coverage_so_far(session)));
  const std::lock_guard lock(session.mutex);
  session.judge.resume();
}

// The error belongs to the thread that let the value escape, and not to a monitor that heard of it first.
bool is_for_another_thread(Session& session) {
  std::unique_lock lock(session.mutex);
  const int thread = session.judge.stop_cause().python_thread;
  lock.unlock();
  if (thread == 0 || syscall(SYS_tgkill, getpid(), thread, 0) != 0) return !is_main_thread();
  return thread != gettid();
}

// False if there is no Python to raise it.
bool raise_catchable_error(Session& session) {
  if (!runs_python()) return main_thread_runs_python();
  if (is_for_another_thread(session) || is_writing_a_file(session)) return true;
  if (!raise_on_this_thread(interruption_for(session))) return false;
  if (!is_main_thread()) after_catchable_raise(session);
  return true;
}

bool may_raise_on_main_thread() {
  bool may_raise = false;
  with_running_session([&](Session& session) {
    std::unique_lock lock(session.mutex);
    const bool is_due = session.judge.wants_stop() || is_stopping() || is_raising_again;
    lock.unlock();
    may_raise = is_due && (has_been_stopped() || !is_writing_a_file(session));
  });
  return may_raise;
}

void after_raise_on_main_thread(bool was_raised) {
  if (is_stopping()) {
    Stage expected = Stage::reported;
    stage.compare_exchange_strong(expected, Stage::unwinding);
    return;
  }
  // Python is shutting down, so nothing can catch it.
  if (!was_raised) insist_on_stop_status();
  if (!is_raising_again.exchange(false)) with_running_session(after_catchable_raise);
}

bool is_another_thread_saving() {
  bool is_saving = false;
  with_running_session([&](Session& session) { is_saving = is_any_file_growing(session); });
  return is_saving;
}

}  // namespace

void prepare_python_for_stops() {
  static std::atomic<bool> is_prepared = false;
  if (!is_prepared.exchange(true))
    prepare_python({close_before_immediate_exit, may_raise_on_main_thread, after_raise_on_main_thread,
                    is_another_thread_saving});
}

void leave_at_once() {
  flush_program_output();
  _exit(kStopStatus);
}

bool is_stopping() {
  return is_this_process(stopping_process);
}

bool has_stop_status() {
  return is_this_process(process_with_stop_status);
}

void insist_on_stop_status() {
  process_with_stop_status = getpid();
}

void stop_here(Session& session) {
  if (session.config.raise && !is_stopping() && raise_catchable_error(session)) return;
  begin_stop(session);
  if (!has_been_stopped() && is_writing_a_file(session)) return;
  if (stage == Stage::exiting) run_exit_handlers(session);

  const Interruption interruption = interruption_for(session);
  const bool runs_it = runs_python();
  if (runs_it && !is_main_thread() &&
      (!has_been_stopped() || Clock::now() - last_raise > kThreadCleanUpTime)) {
    last_raise = Clock::now();
    raise_on_this_thread(interruption);
  }
  // A main thread that is unwinding is stopped again only for work of its own.
  if (stage == Stage::unwinding && !(runs_it && is_main_thread())) return;
  if (main_thread_runs_python() && raise_on_main_thread(interruption)) return;
  if (!runs_it) run_exit_handlers(session);
  has_unwinding_thread = true;
}

void stop_from_background(Session& session) {
  if (is_stopping()) return;
  if (!session.config.raise || !main_thread_runs_python()) return stop_here(session);
  raise_on_main_thread(interruption_for(session));
}

bool stop_before_file_change(Session& session) {
  const bool runs_it = runs_python();
  // A thread of the framework's own is no place to stop Python.
  if (is_writing_a_file(session) || (!runs_it && main_thread_runs_python())) return false;
  if (!runs_it) {
    stop_here(session);
    return false;
  }
  if (!session.config.raise) begin_stop(session);
  if (has_been_stopped()) return false;

  const bool is_replaced = replace_coming_error(interruption_for(session));
  if (is_main_thread()) {
    after_raise_on_main_thread(is_replaced);
  } else if (is_stopping()) {
    last_raise = Clock::now();
  } else {
    after_catchable_raise(session);
  }
  return is_replaced;
}

void stop_for(Session& session, std::string_view last_words) {
  if (!is_stopping()) {
    flush_program_output(true);
    print_report(last_words);
    begin_stop(session);
  }
  stop_here(session);
}

void note_work_of_this_thread(Session& session) {
  ++ThreadActivity::current().launches;
  if (is_stopping()) stop_here(session);
}

void on_uncaught_finding(Session& session, bool is_on_main_thread) {
  // Python's own status, 1, stands for an error that began on the main thread.
  static std::atomic<bool> has_ended_a_thread = false;
  if (is_on_main_thread) {
    if (has_ended_a_thread) insist_on_stop_status();
    return;
  }
  has_ended_a_thread = true;
  is_raising_again = true;
  if (!raise_on_main_thread(interruption_for(session))) insist_on_stop_status();
  wake_main_thread();
}

}  // namespace nanwatch
