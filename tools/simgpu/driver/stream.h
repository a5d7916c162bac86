#pragma once

#include <cuda.h>

#include <chrono>
#include <memory>
#include <vector>

#include "driver/context.h"
#include "driver/graph.h"
#include "driver/scheduler.h"

namespace simgpu {

struct Capture;

constexpr int kGreatestPriority = -5;

struct Stream {
  std::shared_ptr<Context> context;
  std::shared_ptr<Queue> queue;
  unsigned flags = 0;
  int priority = 0;
  uint64_t id = 0;
  bool destroyed = false;
  std::shared_ptr<Capture> capture;
  std::vector<CUgraphNode> frontier;  // what the next captured node depends on

  bool is_legacy() const { return context->legacy_stream.get() == this; }
  bool is_blocking() const { return (flags & CU_STREAM_NON_BLOCKING) == 0; }

  // Queues an operation, or adds it to the graph that is being captured.
  void submit(Operation operation, std::vector<Marker> after = {});
  void synchronize();
};

struct Event {
  using Time = std::chrono::steady_clock::time_point;

  std::shared_ptr<Context> context;
  unsigned flags = 0;
  Marker marker;
  std::shared_ptr<Time> time;        // null until it is recorded
  std::shared_ptr<Capture> capture;  // in which it was last recorded
  std::vector<CUgraphNode> frontier;
};

std::shared_ptr<Stream> make_stream(const std::shared_ptr<Context>& context, unsigned flags);

// Resolves the default streams too. Fails unless the stream's context is usable.
std::shared_ptr<Stream> get_stream(CUstream handle);

Operation host_function(CUhostFn function, void* user_data);

}  // namespace simgpu
