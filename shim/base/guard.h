// Marks the calling thread as inside nanwatch, so that the CUDA calls made there pass straight through.
#pragma once

#include <pthread.h>

#include <utility>

namespace nanwatch {

class Guard {
 public:
  explicit Guard(bool inside = true) : was_inside_(std::exchange(inside_, inside)) {}
  ~Guard() { inside_ = was_inside_; }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;

  static bool is_inside() { return inside_; }

 private:
  [[gnu::tls_model("initial-exec")]] static inline thread_local bool inside_ = false;
  bool was_inside_;
};

// A cancelled thread is unwound by the program's C++ runtime, which cannot pass through ours. So wherever we
// can block, a request waits until the thread has left.
class NoCancel {
 public:
  NoCancel() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state_); }
  ~NoCancel() { pthread_setcancelstate(state_, &state_); }
  NoCancel(const NoCancel&) = delete;
  NoCancel& operator=(const NoCancel&) = delete;

 private:
  int state_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace nanwatch
