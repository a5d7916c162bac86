#include "process/closing.h"

#include <cstdlib>
#include <thread>

#include "base/signals.h"
#include "base/standard_error.h"
#include "engine/failed_allocations.h"
#include "engine/results.h"
#include "process/running.h"
#include "process/stop.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kExitPause = 200ms;
constexpr auto kExitPatience = 5s;
constexpr auto kLastKernelPatience = 1000ms;
// The reader needs the engine's lock, which the interrupted code may be holding for good.
constexpr auto kReaderPatience = 300ms;

// A request to the reader, from a thread that can do nothing but wait.
enum class Handover : uint8_t { none, asked, begun, done };
std::atomic<Handover> handover = Handover::none;
std::atomic<int> handed_status = 0;
std::atomic<bool> has_finished = false;

// It calls no CUDA.
void judge_and_close(Results& results, int exit_status) {
  allow_filling_standard_error();
  if (results.judge_last_work()) insist_on_stop_status();
  results.write_summary(has_stop_status() ? std::nullopt : std::optional(exit_status));
}

void finish(Engine& engine, int exit_status) {
  if (is_stopping() || has_finished.exchange(true)) return;
  engine.failed_allocations().settle();
  // A program that checks nothing may leave without any call having told it of a fault.
  Results& results = engine.results();
  if (!results.await_scans(kExitPause)) engine.failed_calls().probe_busy_contexts(0ms);
  const bool is_moving = results.await_scans(kExitPatience);
  engine.failed_calls().probe_busy_contexts(is_moving ? kLastKernelPatience : 0ms);
  judge_and_close(results, exit_status);
}

// The interrupted code may hold any lock, malloc's and the driver's included.
void have_the_reader_finish(int exit_status) {
  if (!running_engine() || is_stopping() || has_finished.exchange(true)) return;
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
    with_running_engine([&](Engine& engine) { finish(engine, status & 0xFF); });
  }
  // glibc goes on with the remaining handlers, and takes the new status.
  if (has_stop_status() && status != kStopStatus) std::exit(kStopStatus);
}

}  // namespace

void close_at_exit() {
  on_exit(on_process_exit, nullptr);
}

void judge_before_python_ends() {
  with_running_engine([](Engine& engine) {
    if (is_stopping()) return;
    engine.await_results(kExitPause);
    if (engine.results().judge_ending()) insist_on_stop_status();
  });
}

void close_before_immediate_exit(int status) {
  with_running_engine([&](Engine& engine) {
    // A worker that has only checked CPU tensors has nothing pending, and its counts are its parent's.
    if (engine.streams().has_contexts()) finish(engine, status & 0xFF);
  });
  if (has_stop_status()) leave_at_once();
}

void close_if_asked(Engine& engine) {
  if (handover != Handover::asked) return;
  // The request is accepted only once this has shown that the engine's lock is free.
  bool is_awaiting = engine.results().collect();
  handover = Handover::begun;
  for (const Clock::time_point start = Clock::now(); is_awaiting && Clock::now() - start < kExitPause;) {
    std::this_thread::sleep_for(1ms);
    is_awaiting = engine.results().collect();
  }
  judge_and_close(engine.results(), handed_status);
  handover = Handover::done;
}

}  // namespace nanwatch
