// Stream capture and its rules. Breaking one fails the call and invalidates the capture.
#pragma once

#include "driver/stream.h"

namespace simgpu {

struct Capture {
  uint64_t id = 0;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  const ThreadState* thread = nullptr;
  std::shared_ptr<Graph> graph;
  bool owns_graph = true;
  std::vector<std::shared_ptr<Stream>> streams;  // the first began it; empty once it has ended
  bool invalidated = false;
};

void capture_operation(Stream& stream, Operation operation);
// A wait in which the stream or the event belongs to a capture.
void capture_wait(const std::shared_ptr<Stream>& stream, const Event& event);

// For calls, such as allocation, that a capture's mode may forbid.
void require_safe_during_capture();
void require_not_capturing(const Stream& stream);
void require_no_capture(const Context& context);
void require_no_blocking_capture(const Context& context);

void abandon_captures(const Context& context);
void abandon_capture_from(const Stream& origin);

}  // namespace simgpu
