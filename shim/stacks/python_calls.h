// Flushes the program's output, and stops a Python program by raising in it. All of it works on any thread.
#pragma once

#include <cstdint>
#include <string>

namespace nanwatch {

// Flushes Python's sys.stdout and sys.stderr, the program's std::cout and std::clog, and C's streams.
// Returns within about two seconds, whatever locks are held. If this thread holds the GIL, Python's are left
// out, unless the caller will never return to the program: the GIL is then given up for good.
void flush_program_output(bool will_return = false);

// Calls from Python into the rest of nanwatch around a stop. Each is called with the GIL, and may be null.
struct PythonCallbacks {
  // Called from os._exit, which runs no exit handlers.
  void (*before_exit)(int status) = nullptr;
  // Called on the main thread just before an Interruption is raised there. False cancels it.
  bool (*may_raise)() = nullptr;
  // Called on the main thread after the attempt to raise. `was_raised` is false if that thread is handling
  // a stop already, or Python is shutting down.
  void (*after_raise)(bool was_raised) = nullptr;
  // Polled as Python shuts down after a stop. True delays the exit, so that a daemon thread can finish
  // writing a file.
  bool (*is_another_thread_saving)() = nullptr;
};

// Installs the callbacks. Call it once, before anything is raised and before leave_python().
void prepare_python(const PythonCallbacks& callbacks);

// The exception to raise in the program.
struct Interruption {
  std::string message;
  bool is_final = false;  // true for a SystemExit with status 65, false for a FloatingPointError
  std::string record;     // the finding, as JSON; empty if there is none
};

bool is_main_thread();

// Makes the calling thread, which must be running Python code, raise soon after its native call returns.
// False if there is no Python to do so.
bool raise_on_this_thread(const Interruption& interruption);
// Makes the main thread raise when it next runs Python code. False if there is no Python to do so.
bool raise_on_main_thread(const Interruption& interruption);

// Interrupts the main thread's wait for a lock, a queue or another thread, so that a pending
// raise_on_main_thread() takes effect.
void wake_main_thread();

// For a call from Python that is about to be failed on purpose: has Python raise the interruption in place of
// that failure. False if the call should go ahead. It takes the GIL, so no CUDA call may be under way.
bool replace_coming_error(const Interruption& interruption);

// Flushes Python's open files, runs its exit handlers and ends the process with status 65, all on a new
// thread. Returns if that has not happened within a few seconds.
void leave_python();

}  // namespace nanwatch
