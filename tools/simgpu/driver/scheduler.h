// Runs queued work as late as CUDA's rules allow: when a wait requires it, when a queue is full, or when it
// has been left for SIMGPU_DELAY_MS. Queues that do not depend on each other interleave in a seeded order.
//
// Every function here is called with the driver's mutex held, and those that wait release it meanwhile.
#pragma once

#include <cuda.h>

#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

namespace simgpu {

struct Queue;

// The point at which a queue has finished its first `count` pieces of work.
struct Marker {
  std::shared_ptr<Queue> queue;
  uint64_t count = 0;

  bool reached() const;
};

struct Action {
  // Runs without the mutex. An error is sticky. Empty for work that only orders other work.
  std::function<CUresult()> run;
  // Host functions may block, so other work goes on beside them. Device work runs one piece at a time.
  bool on_host = false;
};

struct Queue {
  struct Work {
    Action action;
    std::vector<Marker> after;
    std::chrono::steady_clock::time_point submitted;
  };

  std::shared_ptr<CUresult> sticky_error;  // the context's; once it is set, work is dropped
  std::deque<Work> pending;
  uint64_t finished = 0;
  uint32_t polls = 0;
  bool busy = false;
};

Marker end_of(const std::shared_ptr<Queue>& queue);
Marker enqueue(const std::shared_ptr<Queue>& queue, Action action, std::vector<Marker> after);
void wait_for(const std::vector<Marker>& markers);

// Whether the markers are reached. A caller that keeps asking is taken to be waiting.
bool poll(const std::vector<Marker>& markers);

// Returns once no device work is running, so that memory can be unmapped.
void wait_for_running_work();

// A seeded choice among `count` things.
size_t choose(size_t count);

}  // namespace simgpu
