// Python exceptions that nothing handled.
#pragma once

#include <string>

#include "stacks/stacks.h"

namespace nanwatch {

struct PythonError {
  std::string text;  // ValueError: shapes differ
  Stack stack;
  // It is the last that Python printed, which ended the program unless that is a prompt or a test runner.
  bool is_on_main_thread = false;
  bool is_ours = false;  // nanwatch had it raised
};

// Asks Python's main thread to have `listener` called for each thread that dies of an exception, and for
// the main thread's own as shutdown begins. Works on any thread, once, and does nothing without Python.
void watch_python_errors(void (*listener)(const PythonError&));

}  // namespace nanwatch
