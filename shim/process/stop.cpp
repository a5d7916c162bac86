#include "process/stop.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "base/log.h"
#include "base/signals.h"
#include "base/standard_error.h"
#include "engine/engine.h"
#include "engine/results.h"
#include "process/open_files.h"
#include "process/running.h"
#include "report/records.h"
#include "report/summary.h"
#include "stacks/python_calls.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kWatchdogPause = 10ms;
constexpr auto kWakeDelay = 200ms;
// For a thread that is not the main one, which cannot be asked whether it is only cleaning up.
constexpr auto kThreadCleanUpTime = 2s;
// How long each stage may take. Time in which a file is being written does not count, but for kLongestStop.
constexpr auto kDeliveryPatience = 10s;
constexpr auto kUnwindingPatience = 30s;
constexpr auto kExitHandlerPatience = 5s;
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

// Whether the stop has reached the calling thread.
bool has_been_stopped() {
  return is_main_thread() ? stage != Stage::reported : last_raise != Clock::time_point{};
}

Interruption interruption_for(Engine& engine) {
  Records& records = engine.results().records();
  const std::string headline = records.headline_of_last_stop();
  return {headline.empty() ? "nanwatch: stopped" : headline, is_stopping(), records.json_of_last_stop()};
}

bool main_thread_runs_python() {
  if (is_main_thread()) return runs_python();
  const std::vector<Stack> threads = python_threads();
  return !threads.empty() && !threads.front().python.empty();
}

// Exit handlers may meet the program's other threads, and must not change the status by crashing.
[[noreturn]] void run_exit_handlers() {
  if (stage.exchange(Stage::exiting) == Stage::exiting) {
    for (;;) pause();
  }
  flush_program_output();
  for (const Clock::time_point start = Clock::now();
       is_any_file_growing() && Clock::now() - start < kUnwindingPatience;)
    std::this_thread::sleep_for(kWatchdogPause);
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL})
    std::signal(signal, [](int) { _exit(kStopStatus); });
  std::exit(kStopStatus);
}

Clock::duration patience_at(Stage now) {
  if (now == Stage::exiting) return kExitHandlerPatience;
  return now == Stage::unwinding || has_unwinding_thread ? kUnwindingPatience : kDeliveryPatience;
}

void keep_watch(Engine& engine) {
  const Clock::time_point start = Clock::now();
  Clock::time_point last_progress = start;
  for (Stage seen = Stage::reported;; std::this_thread::sleep_for(kWatchdogPause)) {
    const Clock::time_point now = Clock::now();
    if (std::exchange(seen, stage.load()) != seen || is_any_file_growing()) last_progress = now;
    if (now - last_progress > patience_at(seen) || now - start > kLongestStop) break;
    // The main thread turns a request down for as long as it is writing a file.
    if (seen != Stage::reported || now - start < kWakeDelay || !main_thread_runs_python()) continue;
    const Interruption interruption = interruption_for(engine);
    if (stage == Stage::reported && raise_on_main_thread(interruption)) wake_main_thread();
  }
  if (stage != Stage::exiting) leave_python();
  leave_at_once();
}

void begin_stop(Engine& engine) {
  if (stopping_process.exchange(getpid()) == getpid()) return;
  insist_on_stop_status();
  allow_filling_standard_error();
  // Now, since a launcher kills the other ranks as soon as one has gone.
  engine.results().write_summary(std::nullopt);
  const auto watchdog = [](void* watched) -> void* {
    with_engine(static_cast<Engine*>(watched), keep_watch);
    leave_at_once();
  };
  if (!start_thread(watchdog, &engine)) leave_at_once();
}

void after_catchable_raise(Engine& engine) {
  print_report(gaps_before_stop(engine.results().coverage()));
  engine.results().resume();
}

// The error belongs to the thread that let the value escape, and not to a monitor that heard of it first.
bool is_for_another_thread(Engine& engine) {
  const int thread = engine.results().stop_cause().python_thread;
  if (thread == 0 || syscall(SYS_tgkill, getpid(), thread, 0) != 0) return !is_main_thread();
  return thread != gettid();
}

// False if there is no Python to raise it.
bool raise_catchable_error(Engine& engine) {
  if (!runs_python()) return main_thread_runs_python();
  if (is_for_another_thread(engine) || is_writing_a_file(engine)) return true;
  if (!raise_on_this_thread(interruption_for(engine))) return false;
  if (!is_main_thread()) after_catchable_raise(engine);
  return true;
}

bool may_raise_on_main_thread() {
  bool may_raise = false;
  with_running_engine([&](Engine& engine) {
    const bool is_due = engine.results().wants_stop() || is_stopping() || is_raising_again;
    may_raise = is_due && (has_been_stopped() || !is_writing_a_file(engine));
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
  if (!is_raising_again.exchange(false)) with_running_engine(after_catchable_raise);
}

bool is_another_thread_saving() {
  const KeepErrno keep;
  return running_engine() && is_any_file_growing();
}

}  // namespace

void prepare_python_for_stops(void (*before_exit)(int status)) {
  static std::atomic<bool> is_prepared = false;
  if (!is_prepared.exchange(true))
    prepare_python(
        {before_exit, may_raise_on_main_thread, after_raise_on_main_thread, is_another_thread_saving});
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

void stop_here(Engine& engine) {
  if (engine.config().raise && !is_stopping() && raise_catchable_error(engine)) return;
  begin_stop(engine);
  if (!has_been_stopped() && is_writing_a_file(engine)) return;
  if (stage == Stage::exiting) run_exit_handlers();

  const Interruption interruption = interruption_for(engine);
  const bool runs_it = runs_python();
  if (runs_it && !is_main_thread() &&
      (!has_been_stopped() || Clock::now() - last_raise > kThreadCleanUpTime)) {
    last_raise = Clock::now();
    raise_on_this_thread(interruption);
  }
  // A main thread that is unwinding is stopped again only for work of its own.
  if (stage == Stage::unwinding && !(runs_it && is_main_thread())) return;
  if (main_thread_runs_python() && raise_on_main_thread(interruption)) return;
  if (!runs_it) run_exit_handlers();
  has_unwinding_thread = true;
}

void stop_from_background(Engine& engine) {
  if (is_stopping()) return;
  if (!engine.config().raise || !main_thread_runs_python()) return stop_here(engine);
  raise_on_main_thread(interruption_for(engine));
}

bool stop_before_file_change(Engine& engine) {
  const bool runs_it = runs_python();
  // A thread of the framework's own is no place to stop Python.
  if (is_writing_a_file(engine) || (!runs_it && main_thread_runs_python())) return false;
  if (!runs_it) {
    stop_here(engine);
    return false;
  }
  if (!engine.config().raise) begin_stop(engine);
  if (has_been_stopped()) return false;

  const bool is_replaced = replace_coming_error(interruption_for(engine));
  if (is_main_thread()) {
    after_raise_on_main_thread(is_replaced);
  } else if (is_stopping()) {
    last_raise = Clock::now();
  } else {
    after_catchable_raise(engine);
  }
  return is_replaced;
}

void stop_for(Engine& engine, std::string_view last_words) {
  if (!is_stopping()) {
    flush_program_output(true);
    print_report(last_words);
    begin_stop(engine);
  }
  stop_here(engine);
}

void on_uncaught_finding(Engine& engine, bool is_on_main_thread) {
  // Python's own status, 1, stands for an error that began on the main thread.
  static std::atomic<bool> has_ended_a_thread = false;
  if (is_on_main_thread) {
    if (has_ended_a_thread) insist_on_stop_status();
    return;
  }
  has_ended_a_thread = true;
  is_raising_again = true;
  if (!raise_on_main_thread(interruption_for(engine))) insist_on_stop_status();
  wake_main_thread();
}

}  // namespace nanwatch
