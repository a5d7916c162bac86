// Tells a listener of the Python exceptions that nothing handled.
#pragma once

#include <string>

#include "stacks/stacks.h"

namespace nanwatch {

struct PythonError {
  std::string text;  // ValueError: shapes differ
  Stack stack;
  // If so, it is the last exception that Python printed. That one ended the program, except at an
  // interactive prompt or under a test runner.
  bool is_on_main_thread = false;
  bool is_ours = false;  // raised by nanwatch, to stop the program
};

// Asks Python's main thread to have `listener` called for each thread that dies of an exception, and for
// the main thread's own as shutdown begins. Works on any thread, once, and does nothing without Python.
// `before_shutdown` is called as the main thread ends, while the program's objects are still there.
void watch_python_errors(void (*listener)(const PythonError&), void (*before_shutdown)());

}  // namespace nanwatch
