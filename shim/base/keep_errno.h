#pragma once

#include <cerrno>

namespace nanwatch {

// Puts errno back at the end of a scope, so that the program never sees ours.
class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

}  // namespace nanwatch
