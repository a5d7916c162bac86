// Changes to the calling thread's CUDA state that last for a scope, so that the program never sees them.
#pragma once

#include "scan/driver.h"

namespace nanwatch {

// Makes a context current, if it is not already.
class ContextScope {
 public:
  ContextScope(const Driver& driver, CUcontext context) : driver_(driver) {
    CUcontext current = nullptr;
    driver.cuCtxGetCurrent_fn(&current);
    is_pushed_ = current != context && driver.cuCtxPushCurrent_fn(context) == CUDA_SUCCESS;
  }

  ~ContextScope() {
    CUcontext popped = nullptr;
    if (is_pushed_) driver_.cuCtxPopCurrent_fn(&popped);
  }

  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

 private:
  const Driver& driver_;
  bool is_pushed_ = false;
};

// Allows loading and allocating, which are otherwise forbidden while any thread captures a graph.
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

}  // namespace nanwatch
