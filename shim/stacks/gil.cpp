#include "stacks/gil.h"

#include <unistd.h>

#include <atomic>
#include <thread>

#include "base/signals.h"
#include "stacks/python_runtime.h"

namespace nanwatch::stacks {
namespace {

struct Task {
  void (*work)(void*);
  void* argument;
  std::atomic<int> owners = 2;  // the thread and its starter

  void release() {
    if (--owners == 0) delete this;
  }
};

void* run_task(void* pointer) {
  auto* task = static_cast<Task*>(pointer);
  task->work(task->argument);
  task->release();
  return nullptr;
}

}  // namespace

bool run_on_new_thread(void (*work)(void*), void* argument, Deadline deadline) {
  auto* task = new Task{work, argument};
  if (!start_thread(run_task, task)) {
    delete task;
    return false;
  }
  while (task->owners == 2 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
  task->release();
  return true;
}

bool python_is_running() {
  const PythonRuntime* runtime = python_runtime();
  return runtime && runtime->is_initialized();
}

// PyGILState_Check always says yes once a second interpreter exists.
bool this_thread_holds_gil() {
  if (!python_is_running()) return false;
  auto* holder = global_function<void*()>("PyThreadState_GetUnchecked");
  if (!holder) holder = global_function<void*()>("_PyThreadState_UncheckedGet");
  const void* own = python_runtime()->this_thread_state();
  return holder && own && holder() == own;
}

void with_gil(void (*work)(void*), void* argument) {
  auto* const acquire = global_function<int()>("PyGILState_Ensure");
  auto* const release = global_function<void(int)>("PyGILState_Release");
  if (!acquire || !release || !python_is_running()) return;
  const int state = acquire();
  work(argument);
  release(state);
}

void run_soon_in_python(void (*work)()) {
  void* const argument = reinterpret_cast<void*>(work);
  static constexpr auto run = [](void* pointer) { reinterpret_cast<void (*)()>(pointer)(); };
  if (gettid() == getpid()) {
    const auto pending = [](void* pointer) {
      run(pointer);
      return 0;
    };
    global_function<int(int (*)(void*), void*)>("Py_AddPendingCall")(pending, argument);
    return;
  }
  // Only the main thread takes pending calls, and it may be waiting for this one to end.
  const auto patience = std::chrono::milliseconds(this_thread_holds_gil() ? 0 : 100);
  run_on_new_thread([](void* pointer) { with_gil(run, pointer); }, argument,
                    std::chrono::steady_clock::now() + patience);
}

}  // namespace nanwatch::stacks
