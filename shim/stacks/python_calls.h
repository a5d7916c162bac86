// What nanwatch asks of the program's own runtime. All of it works on any thread.
#pragma once

#include <cstdint>
#include <string>

namespace nanwatch {

// Flushes Python's sys.stdout and sys.stderr, the program's std::cout and std::clog, and C's streams.
// Returns within about two seconds, whatever locks are held. If this thread holds the GIL, Python's are left
// out, unless the caller will never return to the program: the GIL is then given up for good.
void flush_program_output(bool will_return = false);

// How the rest of nanwatch takes part. Each is called with the GIL, and may be null.
struct PythonCallbacks {
  // In os._exit.
  void (*before_exit)(int status) = nullptr;
  // On the main thread, just before it raises. False drops the request.
  bool (*may_raise)() = nullptr;
  // And after. Nothing was raised if it is handling a stop already, or Python is shutting down.
  void (*after_raise)(bool was_raised) = nullptr;
  // As Python shuts down after a stop, which would cut its daemon threads short.
  bool (*is_another_thread_saving)() = nullptr;
};

// Call it once, before any of those below.
void prepare_python(const PythonCallbacks& callbacks);

struct Interruption {
  std::string message;
  bool is_final = false;  // a SystemExit with status 65, and not a FloatingPointError
};

bool is_main_thread();

// Each makes Python raise at its next check after the current call returns, and gives false if there is no
// Python to do so. The first is for a thread that is running Python code.
bool raise_on_this_thread(const Interruption& interruption);
bool raise_on_main_thread(const Interruption& interruption);

// Ends a wait of the main thread for a lock, a queue or another thread, so that it comes to that check.
void wake_main_thread();

// For a call from Python that is about to be failed on purpose: has Python raise the interruption in place of
// that failure. False if the call should go ahead. It takes the GIL, so no CUDA call may be under way.
bool replace_coming_error(const Interruption& interruption);

// On another thread: flushes Python's open files, runs its exit handlers and ends the process with status 65.
// Returns if that has not happened within a few seconds.
void leave_python();

}  // namespace nanwatch
