// One frame of a Python or C++ call stack, as a report shows it.
#pragma once

#include <string>

namespace nanwatch {

struct Frame {
  std::string file;  // the binary's path if there is no line information
  int line = 0;      // 0 if unknown
  std::string function;
  bool is_user = false;  // not part of Python, an installed package, CUDA, the C++ runtime or nanwatch
  std::string source;    // the line's text, only if no file holds it
};

}  // namespace nanwatch
