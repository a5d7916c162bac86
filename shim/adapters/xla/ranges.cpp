#include "adapters/xla/ranges.h"

#include "adapters/xla/text.h"
#include "base/of_this_thread.h"
#include "process/running.h"

namespace nanwatch::xla {
namespace {

enum class Activity : uint8_t { compilation, trial, program, thunk };

struct XlaThread {
  std::vector<Activity> open;
  std::deque<Run> runs;  // a callback in one program may run another
  int trials = 0;        // how many of the open ranges are compilations or trials
  bool ran_trial_last = false;
};

constinit std::atomic<int> compilations = 0;

void begin_run(XlaThread& thread, Program* program) {
  thread.ran_trial_last = false;
  thread.open.push_back(Activity::program);
  Run& run = thread.runs.emplace_back();
  if (!program) return;
  with_running_engine([&](Engine&) {
    program->prepare();
    run.program = program;
    run.dispatch = find_dispatch(*program);
  });
}

void end_run(Run& run) {
  if (run.calls.is_waiting()) with_running_engine([&](Engine&) { run.calls.end_run(); });
  if (!run.dispatch) return;
  const auto runs = run.dispatch->runs.lock();
  runs->program = run.program;
  ++runs->finished;
  if (run.stream.is_known()) runs->streams.push_back(run.stream);
}

void end_thunk(Run& run) {
  const Thunk* const thunk = run.thunk();
  run.thunks.pop_back();
  if (!thunk || (!run.decision && !run.calls.is_waiting())) return;
  with_running_engine([&](Engine& engine) {
    run.calls.end_thunk(*thunk);
    if (auto decision = std::exchange(run.decision, std::nullopt))
      engine.observe(decision->first, std::move(decision->second));
  });
}

class XlaListener final : public RangeListener {
 public:
  const RangeText* register_text(std::string_view text) override {
    return running_engine() ? register_xla_text(text) : nullptr;
  }

  bool on_push(const RangeText& text) override {
    const auto& title = static_cast<const Title&>(text);
    auto& thread = of_this_thread<XlaThread>();
    if (title.kind == Title::Kind::none || thread.trials > 0) return false;
    if (title.kind == Title::Kind::instruction) {
      if (thread.runs.empty()) return false;
      thread.open.push_back(Activity::thunk);
      thread.runs.back().thunks.push_back(thread.runs.back().program ? title.thunk : nullptr);
    } else if (title.kind == Title::Kind::unnumbered && compilations > 0) {
      thread.open.push_back(Activity::trial);
      ++thread.trials;
      thread.ran_trial_last = true;
    } else {
      begin_run(thread, title.program);
    }
    return true;
  }

  bool on_push(std::string_view title) override {
    if (!starts_with_any(title, {"XlaCompile:#", "XlaCompileBackend:#", "XlaPass:#", "XlaAutotuner"}))
      return false;
    auto& thread = of_this_thread<XlaThread>();
    thread.open.push_back(Activity::compilation);
    ++thread.trials;
    ++compilations;
    return true;
  }

  void on_pop() override {
    auto& thread = of_this_thread<XlaThread>();
    if (thread.open.empty()) return;
    const Activity ended = thread.open.back();
    thread.open.pop_back();
    if (ended == Activity::compilation) --compilations;
    if (ended == Activity::compilation || ended == Activity::trial) --thread.trials;
    if (ended == Activity::thunk) end_thunk(thread.runs.back());
    if (ended != Activity::program) return;
    end_run(thread.runs.back());
    thread.runs.pop_back();
  }
};

}  // namespace

RangeListener& xla_listener() {
  static constinit XlaListener listener;
  return listener;
}

Run* current_run() {
  XlaThread* const thread = of_this_thread_if_made<XlaThread>();
  return thread && thread->trials == 0 && !thread->runs.empty() ? &thread->runs.back() : nullptr;
}

bool is_in_trial() {
  const XlaThread* const thread = of_this_thread_if_made<XlaThread>();
  return thread && thread->trials > 0;
}

bool is_between_trials() {
  const XlaThread* const thread = of_this_thread_if_made<XlaThread>();
  return thread && thread->ran_trial_last && compilations > 0;
}

}  // namespace nanwatch::xla
