// The two things that nanwatch asks of the program's own runtime. Both work on any thread.
#pragma once

#include <string_view>

namespace nanwatch {

// Flushes Python's sys.stdout and sys.stderr, the program's std::cout and std::clog, and C's streams.
// Returns within about two seconds, whatever locks are held. It gives up the GIL for good if this thread
// holds it, so the caller must end the process and never return to the program.
void flush_program_output();

// Makes Python raise FloatingPointError(message) at its next check after the current call returns: on this
// thread if it is running Python code, else on the main thread. False if there is no Python to raise it.
bool raise_in_python(std::string_view message);

}  // namespace nanwatch
