// The end of the process: the last results, the closing lines, and the exit status.
#pragma once

namespace nanwatch {

class Engine;

// Registers our exit handler. Handlers run last to first and ours must come before the driver's, so this is
// called again once there is a context.
void close_at_exit();
// A last look at the program's models, before Python frees them.
void judge_before_python_ends();
// For Python's os._exit, which runs no handler. Does not return if the status has to be 65.
void close_before_immediate_exit(int status);
// For the reader, which closes in place of a thread that calls exit() from a signal handler.
void close_if_asked(Engine& engine);

}  // namespace nanwatch
