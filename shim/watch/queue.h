// Where a call's work goes: a context, a stream, and perhaps a capture.
#pragma once

#include <cuda.h>
#include <pthread.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>

#include "memory/allocations.h"
#include "watch/pending_scans.h"

namespace nanwatch {

struct Recording;
struct Session;

// By the system's clock, because ThreadSanitizer does not see a lock that is taken by the steady one.
inline auto deadline_in(std::chrono::seconds patience) {
  return std::chrono::system_clock::now() + patience;
}

struct Context {
  CUcontext handle = nullptr;
  int device = 0;
  int capability = 0;

  std::timed_mutex setting_up;
  std::atomic<bool> has_tried_to_reserve = false;
  std::atomic<bool> is_set_up = false;
  // False if the scanner could not be made, or the context has faulted or gone.
  std::atomic<bool> can_scan = false;
  bool has_faulted = false;
  std::unique_ptr<Scanner> scanner;
  std::optional<PendingScans> pending;

  Accessor reader() const { return {handle, device}; }
};

struct Queue {
  std::shared_ptr<Context> context;
  CUstream stream = nullptr;  // never 0: the legacy and per-thread streams go by their own handles
  std::shared_ptr<Recording> capture;

  int device() const { return context ? context->device : 0; }
  Timeline::Stream key() const { return key_of(context ? context->handle : nullptr, stream); }

  // Each thread has a stream of its own behind one handle.
  static Timeline::Stream key_of(CUcontext context, CUstream stream) {
    return {context, reinterpret_cast<uintptr_t>(stream),
            stream == CU_STREAM_PER_THREAD ? pthread_self() : 0};
  }
};

// Sets the context up on first use. Nothing if the stream is of no use to the program either.
std::optional<Queue> queue_for(Session& session, CUstream stream);

// Takes the scanner's device memory, and leaves the rest of the set-up to first use, which may never come.
// A null context is the thread's own.
void reserve_scanner(Session& session, CUcontext context);

// The calling thread's context and device, without setting anything up.
Accessor current_reader(Session& session);

// Loading and allocating are forbidden while any thread captures, unless this thread says otherwise.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const Driver& driver) : driver_(driver) { exchange(); }
  ~RelaxedCapture() { exchange(); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  void exchange() { driver_.cuThreadExchangeStreamCaptureMode_fn(&mode_); }

  const Driver& driver_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// Makes a context current for a scope, if it is not already.
class ContextScope {
 public:
  ContextScope(const Driver& driver, CUcontext context);
  ~ContextScope();
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

 private:
  const Driver& driver_;
  bool pushed_ = false;
};

}  // namespace nanwatch
