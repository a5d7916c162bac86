// Where work runs: a CUDA stream with its context and perhaps a capture, or else the CPU.
#pragma once

#include <cuda.h>

#include <memory>

#include "device/timeline.h"
#include "memory/allocations.h"

namespace nanwatch {

class Context;
struct Recording;

class StreamRef {
 public:
  // A stream of which nothing is known.
  StreamRef() = default;
  StreamRef(std::shared_ptr<Context> context, CUstream handle, std::shared_ptr<Recording> capture)
      : context_(std::move(context)), handle_(handle), capture_(std::move(capture)) {}

  // Work on the CPU has finished by the time that its scope ends.
  static StreamRef cpu() {
    StreamRef stream;
    stream.is_cpu_ = true;
    return stream;
  }

  bool is_cpu() const { return is_cpu_; }
  // Whether it is a CUDA stream whose context is known.
  bool is_known() const { return context_ != nullptr; }
  bool is_capturing() const { return capture_ != nullptr; }
  bool can_scan() const;
  // kHostDevice for the CPU, and 0 if it is not known.
  int device() const;

  // The rest are for a stream that is_known().

  // Never 0: the legacy and per-thread streams go by their own handles.
  CUstream handle() const { return handle_; }
  CUcontext context_handle() const;
  int capability() const;
  Accessor accessor() const;
  Timeline::Stream key() const { return key_of(context_handle(), handle_); }
  static Timeline::Stream key_of(CUcontext context, CUstream stream);

  // Only the engine knows these types.
  const std::shared_ptr<Context>& context() const { return context_; }
  const std::shared_ptr<Recording>& capture() const { return capture_; }

 private:
  std::shared_ptr<Context> context_;
  CUstream handle_ = nullptr;
  std::shared_ptr<Recording> capture_;
  bool is_cpu_ = false;
};

}  // namespace nanwatch
