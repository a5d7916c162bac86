// Exceptions: C++ ones about the GPU at their throw, and Python ones that nothing handled.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "failures/failure_log.h"
#include "stacks/python_errors.h"

namespace nanwatch {

// Whether a message tells of GPU memory running out, or of an error of CUDA's or its libraries'.
bool is_about_the_gpu(std::string_view message);

struct Thrown {
  std::string type;
  std::string message;
  // Python's main thread at that moment, if the throw is on a thread that runs no Python.
  std::optional<Stack> main_thread;
  bool is_echo = false;   // of a failure that has just been reported
  uint64_t launches = 0;  // of the process so far
};

void report_throw(FailureLog& log, const Whereabouts& where, const Thrown& thrown);
void report_python_error(FailureLog& log, const PythonError& error, uint64_t step);

}  // namespace nanwatch
