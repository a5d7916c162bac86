#include "stacks/gil.h"

#include <pthread.h>

#include <atomic>
#include <csignal>
#include <thread>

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

// The thread takes none of the program's signals, and a write to a closed pipe does not end the process.
bool start_without_signals(Task* task) {
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  pthread_t thread;
  const bool started = pthread_create(&thread, nullptr, run_task, task) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  if (started) pthread_detach(thread);
  return started;
}

}  // namespace

bool run_aside(void (*work)(void*), void* argument, Deadline deadline) {
  auto* task = new Task{work, argument};
  if (!start_without_signals(task)) {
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

}  // namespace nanwatch::stacks
