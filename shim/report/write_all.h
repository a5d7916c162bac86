// Output that the watched program cannot notice.
#pragma once

#include <cerrno>
#include <cstddef>
#include <string_view>

namespace nanwatch {

// Puts errno back at the end of a scope: the program may be about to read it.
class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

struct Written {
  size_t bytes = 0;
  int error = 0;  // an errno value, if not all of the text went out
};

// One write(), unless the file takes less. Raises neither SIGPIPE nor SIGXFSZ.
Written write_all(int descriptor, std::string_view text);

}  // namespace nanwatch
