// Stops the program for a finding, at no greater cost than an exception. Python is made to unwind, and any
// other program to call exit(). A watchdog ends a process that does neither. With --raise there is only the
// exception, which the program may catch.
#pragma once

#include <string_view>

namespace nanwatch {

class Engine;

// Does nothing the second time, or without Python. `before_exit` is called in os._exit.
void prepare_python_for_stops(void (*before_exit)(int status));

// Whether the process is on its way out.
bool is_stopping();
// Whether it ends with status 65, whatever it passes to exit().
bool has_stop_status();
void insist_on_stop_status();
// Flushes the standard streams, and ends the process with that status.
[[noreturn]] void leave_at_once();

// Each of these follows a finding's report. They return if it is Python that will act, or if the stop has to
// wait until a file has been written.
void stop_here(Engine& engine);
void stop_from_background(Engine& engine);
// Before the calling thread changes a file. Returns whether that call has to fail.
bool stop_before_file_change(Engine& engine);

// Stops for something other than a finding, with --raise too.
void stop_for(Engine& engine, std::string_view last_words);

// The error of --raise has ended a thread, or the program.
void on_uncaught_finding(Engine& engine, bool is_on_main_thread);

}  // namespace nanwatch
