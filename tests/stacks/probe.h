// The stacks library behind C functions, for Python's ctypes and for small programs.
#pragma once

#include <cstdint>

#pragma GCC visibility push(default)
extern "C" {

uint32_t probe_capture();
uint32_t probe_capture_python();

// Frames come as lines of "file<TAB>line<TAB>function<TAB>is_user", valid until this thread's next call.
const char* probe_python_frames(uint32_t stack);
const char* probe_native_frames(uint32_t stack);
const char* probe_site(uint32_t stack);
const char* probe_compiled_sources(const char* file, int line);

const char* probe_problem();
bool probe_innermost_is(const char* name);
const char* probe_module();
const char* probe_contents(uintptr_t object);
const char* probe_cached_line(const char* file, int line);

bool probe_raise(const char* message);
void probe_raise_from_new_thread(const char* message);

// These flush the program's output and end it with status 65.
void probe_stop();
void probe_stop_from_new_thread();
void probe_stop_at_exit();

// Prints the stack's site and the module once Python has shut down.
void probe_report_at_exit();
}
#pragma GCC visibility pop
