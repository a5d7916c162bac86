#include "engine/stream_ref.h"

#include <pthread.h>

#include "device/context.h"

namespace nanwatch {

bool StreamRef::can_scan() const {
  return context_ ? context_->can_scan() : is_cpu_;
}

int StreamRef::device() const {
  if (context_) return context_->device();
  return is_cpu_ ? kHostDevice : 0;
}

CUcontext StreamRef::context_handle() const {
  return context_->handle();
}

int StreamRef::capability() const {
  return context_->capability();
}

Accessor StreamRef::accessor() const {
  return context_->accessor();
}

Timeline::Stream StreamRef::key_of(CUcontext context, CUstream stream) {
  // Each thread has a stream of its own behind this one handle.
  return {context, reinterpret_cast<uintptr_t>(stream), stream == CU_STREAM_PER_THREAD ? pthread_self() : 0};
}

}  // namespace nanwatch
