#include "driver/scheduler.h"

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <random>
#include <thread>

#include "driver/address_space.h"
#include "driver/settings.h"
#include "driver/state.h"

namespace simgpu {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kQueueDepth = 1024;
constexpr uint32_t kPollsBeforeWait = 3;

struct Scheduler {
  std::vector<std::shared_ptr<Queue>> active;  // those with pending work
  std::condition_variable_any work_finished;
  std::condition_variable_any work_arrived;
  std::mt19937_64 random{settings().seed};
  bool device_busy = false;
  bool worker_started = false;
  bool worker_idle = false;
};

Scheduler& scheduler() {
  return leaked<Scheduler>();
}

bool all_reached(const std::vector<Marker>& markers) {
  return std::ranges::all_of(markers, &Marker::reached);
}

// How far each queue has to run for the markers to be reached.
std::vector<Marker> requirements_of(std::vector<Marker> open) {
  std::vector<Marker> required;
  while (!open.empty()) {
    const Marker marker = std::move(open.back());
    open.pop_back();
    if (marker.reached()) continue;
    const Queue& queue = *marker.queue;
    auto known = std::ranges::find(required, marker.queue, &Marker::queue);
    if (known == required.end()) known = required.insert(known, Marker{marker.queue, queue.finished});
    for (; known->count < marker.count; ++known->count) {
      const std::vector<Marker>& after = queue.pending[known->count - queue.finished].after;
      open.insert(open.end(), after.begin(), after.end());
    }
  }
  return required;
}

bool can_advance(const Queue& queue) {
  const Queue::Work& next = queue.pending.front();
  return !queue.busy && (next.action.on_host || !scheduler().device_busy) && all_reached(next.after);
}

CUresult run_unlocked(const Action& action) {
  if (!action.on_host) scheduler().device_busy = true;
  driver_mutex().unlock();
  this_thread().in_host_function = action.on_host;
  expose_device_memory(!action.on_host);
  const CUresult status = action.run();
  expose_device_memory(false);
  this_thread().in_host_function = false;
  driver_mutex().lock();
  if (!action.on_host) scheduler().device_busy = false;
  return status;
}

void advance(const std::shared_ptr<Queue>& queue) {
  const Action& action = queue->pending.front().action;
  if (action.run && *queue->sticky_error == CUDA_SUCCESS) {
    queue->busy = true;
    if (const CUresult status = run_unlocked(action)) *queue->sticky_error = status;
    queue->busy = false;
  }
  queue->pending.pop_front();
  ++queue->finished;
  queue->polls = 0;
  if (queue->pending.empty()) std::erase(scheduler().active, queue);
  scheduler().work_finished.notify_all();
}

[[noreturn]] void run_neglected_work() {
  Scheduler& state = scheduler();
  driver_mutex().lock();
  while (true) {
    state.worker_idle = true;
    state.work_arrived.wait(driver_mutex(), [&] { return !state.active.empty(); });
    state.worker_idle = false;

    const Clock::time_point now = Clock::now();
    Clock::time_point oldest = now;
    std::vector<Marker> everything;
    for (const std::shared_ptr<Queue>& queue : state.active) {
      oldest = std::min(oldest, queue->pending.front().submitted);
      everything.push_back(end_of(queue));
    }
    if (now - oldest < settings().delay) {
      state.work_arrived.wait_until(driver_mutex(), oldest + settings().delay);
      continue;
    }
    for (Marker& marker : everything) {
      const auto is_due = [&](const Queue::Work& work) {
        return now - work.submitted >= settings().delay / 2;
      };
      marker.count = marker.queue->finished + std::ranges::count_if(marker.queue->pending, is_due);
    }
    wait_for(everything);
  }
}

void start_worker() {
  // The application's signals are not for this thread.
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  std::thread(run_neglected_work).detach();
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

}  // namespace

bool Marker::reached() const {
  return !queue || queue->finished >= count;
}

Marker end_of(const std::shared_ptr<Queue>& queue) {
  return {queue, queue->finished + queue->pending.size()};
}

Marker enqueue(const std::shared_ptr<Queue>& queue, Action action, std::vector<Marker> after) {
  Scheduler& state = scheduler();
  if (!std::exchange(state.worker_started, true)) start_worker();
  if (state.worker_idle) state.work_arrived.notify_one();
  if (queue->pending.empty()) state.active.push_back(queue);
  queue->pending.push_back({std::move(action), std::move(after), Clock::now()});
  Marker end = end_of(queue);
  if (queue->pending.size() > kQueueDepth) wait_for({{queue, end.count - kQueueDepth}});
  return end;
}

void wait_for(const std::vector<Marker>& markers) {
  const std::vector<Marker> required = requirements_of(markers);
  std::vector<const Marker*> ready;
  while (!all_reached(required)) {
    ready.clear();
    for (const Marker& marker : required) {
      if (!marker.reached() && can_advance(*marker.queue)) ready.push_back(&marker);
    }
    if (ready.empty()) {
      scheduler().work_finished.wait(driver_mutex());
    } else {
      advance(ready[choose(ready.size())]->queue);
    }
  }
}

bool poll(const std::vector<Marker>& markers) {
  const std::vector<Marker> required = requirements_of(markers);
  // A query must not block, so it leaves host functions, and work that is under way, to the worker.
  const auto may_block = [](const Marker& marker) {
    const auto on_host = [](const Queue::Work& work) { return work.action.on_host; };
    return marker.queue->busy || std::ranges::any_of(marker.queue->pending, on_host);
  };
  if (!required.empty() && ++required.front().queue->polls >= kPollsBeforeWait && !scheduler().device_busy &&
      std::ranges::none_of(required, may_block)) {
    wait_for(markers);
  }
  return all_reached(markers);
}

void wait_for_running_work() {
  scheduler().work_finished.wait(driver_mutex(), [] { return !scheduler().device_busy; });
}

size_t choose(size_t count) {
  return count == 1 ? 0 : scheduler().random() % count;
}

}  // namespace simgpu
