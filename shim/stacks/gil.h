// Runs work with Python's GIL. Work that may block for ever, on a lock of Python's or of the program's, is
// given to a thread of its own.
#pragma once

#include <chrono>

namespace nanwatch::stacks {

using Deadline = std::chrono::steady_clock::time_point;

// Runs `work` on a new thread and waits until it is done or the deadline passes; late work is left running.
// False if no thread could be started. A Python that is shutting down ends a thread that waits for the GIL
// with pthread_exit, which our private C++ runtime cannot unwind: `work` must have no destructor pending
// while it calls Python.
bool run_on_new_thread(void (*work)(void*), void* argument, Deadline deadline);

bool python_is_running();
bool this_thread_holds_gil();

// Runs `work` with the GIL, unless Python has gone. Only for a thread started by run_on_new_thread(), or one
// that is running Python code and holds no lock of the framework's.
void with_gil(void (*work)(void*), void* argument);

// Runs `work` with the GIL, outside whatever native call this thread is in. Python must be running.
void run_soon_in_python(void (*work)());

}  // namespace nanwatch::stacks
