// Output that the watched program cannot notice.
#pragma once

#include <cstddef>
#include <string_view>

namespace nanwatch {

struct Written {
  size_t bytes = 0;
  int error = 0;  // an errno value, if not all of the text went out
};

// One write(), unless the file takes less. Raises neither SIGPIPE nor SIGXFSZ.
Written write_all(int descriptor, std::string_view text);

}  // namespace nanwatch
