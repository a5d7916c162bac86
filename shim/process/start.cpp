#include "process/start.h"

#include <pthread.h>
#include <unistd.h>

#include <mutex>

#include "base/log.h"
#include "config/load.h"
#include "engine/failed_calls.h"
#include "engine/results.h"
#include "process/ancestors.h"
#include "process/closing.h"
#include "process/open_files.h"
#include "process/reader.h"
#include "process/stop.h"

namespace nanwatch {
namespace {

// Unlike running_engine(), it stays after a switch-off, for the threads that are still inside.
constinit Engine* engine = nullptr;

class ThisProcess final : public ProcessControl {
 public:
  void on_cpu_work() override {
    start_reader();
    tell_ancestors_of_work();
  }

  void on_context_set_up() override {
    on_cpu_work();
    static std::once_flag first_context;
    std::call_once(first_context, close_at_exit);
  }

  void on_failure() override { start_reader(); }
  bool is_stopping() override { return nanwatch::is_stopping(); }
  void stop() override { stop_here(*engine); }
  void stop_for(std::string_view last_words) override { nanwatch::stop_for(*engine, last_words); }
  void switch_off(std::string_view why) override { nanwatch::switch_off(why); }
};

constinit ThisProcess this_process;

// The child of a process that has used the GPU cannot use it, and lacks our threads, so it only forwards.
void after_fork_in_child() {
  const bool can_go_on =
      running_engine() && !engine->streams().has_contexts() && !engine->results().wants_stop();
  set_running_engine(can_go_on ? engine : nullptr);
}

// With --devices cpu a child is watched too, so it must find every lock free. Innermost first.
void prepare_for_forks() {
  hold_stacks_across_forks();
  hold_open_files_across_forks();
  engine->hold_locks_across_forks();
  pthread_atfork(nullptr, nullptr, after_fork_in_child);
}

bool start() {
  LoadedConfig loaded = load_config(environ);
  if (!loaded.config.enable) return false;
  for (const std::string& problem : loaded.problems) warn(problem);
  engine = new Engine(std::move(loaded.config), built_in_adapters(), this_process);
  prepare_for_forks();
  set_running_engine(engine);
  return true;
}

}  // namespace

Engine* start_engine() {
  static const bool is_enabled = start();
  return is_enabled ? running_engine() : nullptr;
}

void listen_to_python() {
  prepare_python_for_stops(close_before_immediate_exit);
  watch_python_errors(
      [](const PythonError& error) {
        with_running_engine([&](Engine& running) {
          if (error.is_ours) on_uncaught_finding(running, error.is_on_main_thread);
          running.failed_calls().report_python_error(error);
        });
      },
      judge_before_python_ends);
}

}  // namespace nanwatch
