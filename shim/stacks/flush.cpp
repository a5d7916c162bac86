// Flushes the program's buffered output. Each runtime gets a thread and a deadline, since any may be locked.
#include <dlfcn.h>

#include <cstdio>
#include <ostream>

#include "stacks/gil.h"
#include "stacks/python_calls.h"
#include "stacks/python_runtime.h"

namespace nanwatch {
namespace {

using stacks::global_function;

void flush_python_streams(void* /*unused*/) {
  auto* const system_attribute = global_function<void*(const char*)>("PySys_GetObject");
  auto* const call_method =
      global_function<void*(void*, const char*, const char*, ...)>("PyObject_CallMethod");
  auto* const clear_error = global_function<void()>("PyErr_Clear");
  if (!system_attribute || !call_method || !clear_error) return;
  // The original streams come last, because a replacement usually writes to them.
  for (const char* name : {"stdout", "stderr", "__stdout__", "__stderr__"}) {
    void* stream = system_attribute(name);
    if (stream && !call_method(stream, "flush", nullptr)) clear_error();
  }
}

void flush_python(void* /*unused*/) {
  stacks::with_gil(flush_python_streams, nullptr);
}

// Flushes the std::cout and std::clog of the program's libstdc++, not those of the copy that is linked into
// nanwatch. The two have the same layout.
void flush_cpp_streams(void* /*unused*/) {
  void* private_runtime = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
  for (const char* symbol : {"_ZSt4cout", "_ZSt4clog"}) {
    void* stream = stacks::global_symbol(symbol);
    if (!stream && private_runtime) stream = dlsym(private_runtime, symbol);
    const bool is_constructed = stream && *static_cast<void**>(stream);
    if (!is_constructed) continue;
    if (std::streambuf* buffer = static_cast<std::ostream*>(stream)->rdbuf()) buffer->pubsync();
  }
}

// Flushing everything waits for each stream's lock in turn, so the two that matter most go first.
void flush_c_streams(void* /*unused*/) {
  std::fflush(stdout);
  std::fflush(stderr);
  std::fflush(nullptr);
}

}  // namespace

void flush_program_output(bool will_return) {
  using std::chrono::milliseconds;
  const stacks::Deadline start = std::chrono::steady_clock::now();
  if (stacks::python_is_running() && !(will_return && stacks::this_thread_holds_gil())) {
    // Flushing on this thread could wait for ever on a stream's lock, or on a lock that our caller holds.
    auto* const release_gil = global_function<void*()>("PyEval_SaveThread");
    if (release_gil && stacks::this_thread_holds_gil()) release_gil();
    stacks::run_on_new_thread(flush_python, nullptr, start + milliseconds(1200));
  }
  stacks::run_on_new_thread(flush_cpp_streams, nullptr, start + milliseconds(1500));
  const bool started = stacks::run_on_new_thread(flush_c_streams, nullptr, start + milliseconds(2000));
  if (!started && ftrylockfile(stdout) == 0) {
    std::fflush(stdout);
    funlockfile(stdout);
  }
}

}  // namespace nanwatch
