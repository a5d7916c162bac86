#include "watch/session.h"

#include <pthread.h>
#include <unistd.h>

#include <string>

#include "base/fork.h"
#include "base/log.h"
#include "watch/heap.h"

namespace nanwatch {
namespace {

std::atomic<Session*> running = nullptr;

// The child of a process that has used the GPU cannot use it, and lacks our threads, so it only forwards.
void after_fork_in_child(Session& session) {
  session.process = getpid();
  if (!session.contexts.empty() || session.judge.wants_stop()) running = nullptr;
}

Session* the_session = nullptr;

std::mutex& selection_mutex() {
  return the_session->selection.mutex();
}

std::mutex& failures_mutex() {
  return the_session->failures.mutex();
}

std::mutex& reporting_mutex() {
  return the_session->reporting;
}

// With --devices cpu a child is watched too, so it must find every lock free. Innermost first.
void prepare_for_forks() {
  hold_stacks_across_forks();
  Scope::hold_across_forks();
  hold_across_forks(the_session->mutex);
  pthread_atfork(nullptr, nullptr, [] { after_fork_in_child(*the_session); });
  hold_across_forks(selection_mutex());
  hold_across_forks(failures_mutex());
  hold_across_forks(reporting_mutex());
}

bool start() {
  LoadedConfig loaded = load_config(environ);
  if (!loaded.config.enable) return false;
  for (const std::string& problem : loaded.problems) warn(problem);

  start_heap();
  the_session = new Session(std::move(loaded.config));
  prepare_for_forks();
  running = the_session;
  return true;
}

}  // namespace

Session* Session::get() {
  static const bool is_enabled = start();
  return is_enabled ? running.load() : nullptr;
}

Session* Session::if_started() {
  return running;
}

void Session::switch_off(std::string_view why) {
  Session* const session = running.exchange(nullptr);
  if (!session) return;
  {
    // Frees are no longer seen, so the scans in graphs must read nothing more.
    const std::lock_guard lock(session->mutex);
    for (const auto& [handle, context] : session->contexts) {
      if (context->pending) context->pending->revoke([](const PendingScans::Scan&) { return true; });
    }
  }
  warn("switched off, and nothing from here on is checked: " + std::string(why));
}

Session::Session(Config settings)
    : config(std::move(settings)),
      selection(config),
      kernels(config.ptx),
      reporter(config),
      failures(config, reporter.events()),
      judge(config, coverage) {
  // It is held for less time than a sleep takes, so a thread that wants it spins first.
  *mutex.native_handle() = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
}

void Session::end_step() {
  batch.flush(*this);
  count_step();
}

void Session::count_step() {
  const std::lock_guard lock(mutex);
  // A step that is being captured happens when the graph is launched.
  if (Recording* recording = graphs.open_recording()) {
    ++recording->steps_ended;
  } else {
    advance_step();
  }
}

void Session::advance_step() {
  ++step_;
  set_between_samples(step_ % config.every != 0 && step_ >= checks_all_until_);
  if (step_ != config.steps.first) return;
  WorkSite skipped;
  skipped.op = "work before the --steps window";
  skipped.step = step_ - 1;
  ledger.distrust(skipped);
}

void Session::distrust_between_samples() {
  if (!is_between_samples_) return;
  const std::lock_guard lock(mutex);
  ledger.distrust(unsampled_work());
}

void Session::check_all_for_a_while() {
  checks_all_until_ = step_ + config.every;
  set_between_samples(false);
}

void Session::set_between_samples(bool is_between) {
  if (is_between_samples_.exchange(is_between) && !is_between) ledger.distrust(unsampled_work());
}

WorkSite Session::unsampled_work() const {
  WorkSite site = new_site(0);
  site.op = "work between the steps of --every";
  site.is_unsampled = true;
  return site;
}

void Session::resume() {
  const std::lock_guard lock(mutex);
  if (pauses_ == 0) return;
  if (--pauses_ > 0) return;
  WorkSite skipped;
  skipped.op = "work during a pause";
  skipped.left_out = true;
  ledger.distrust(skipped);
}

WorkSite Session::new_site(int device) const {
  WorkSite site;
  site.step = step_;
  site.device = device;
  site.after_backward = after_backward;
  if (config.raise && runs_python()) site.python_thread = gettid();
  return site;
}

}  // namespace nanwatch
