// Call stacks: captured cheaply as interned ids, and resolved only for a report.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace nanwatch {

// Equal stacks have equal ids. 0 is the empty stack.
using StackId = uint32_t;

struct Frame {
  std::string file;  // the binary's path if there is no line information
  int line = 0;      // 0 if unknown
  std::string function;
  bool is_user = false;  // not part of Python, an installed package, CUDA, the C++ runtime or nanwatch
};

// Innermost frame first. nanwatch's own frames are left out.
struct Stack {
  std::vector<Frame> python;
  std::vector<Frame> native;

  // The innermost frame of the user's own code: the Python line, or the C++ line of the call or <<<>>>.
  std::optional<Frame> site() const;
};

// The calling thread's stack. Takes no GIL, and once warm allocates nothing and makes no system call.
StackId capture_stack();

// The same without the C++ frames, unless the thread has no Python frames.
StackId capture_python_stack();

// Works on any thread, and after Python has shut down.
Stack resolve_stack(StackId id);

// The text of a source line without its indentation, or nothing if the file cannot be read.
std::string source_line(const Frame& frame);

}  // namespace nanwatch
