// Marks the calling thread as inside nanwatch, so that the CUDA calls made there pass straight through.
#pragma once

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

}  // namespace nanwatch
