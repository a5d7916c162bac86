#include "stacks/python_calls.h"

#include <pthread.h>
#include <unistd.h>

#include <string>

#include "stacks/gil.h"
#include "stacks/keep_errno.h"
#include "stacks/python_frame.h"

namespace nanwatch {
namespace {

using stacks::global_function;
using Object = void*;

// The part of Python's C API that raising needs.
struct Api {
  Object* error_type = static_cast<Object*>(stacks::global_symbol("PyExc_FloatingPointError"));
  int (*add_pending_call)(int (*)(void*),
                          void*) = global_function<int(int (*)(void*), void*)>("Py_AddPendingCall");
  Object (*decode)(const char*, ssize_t, const char*) =
      global_function<Object(const char*, ssize_t, const char*)>("PyUnicode_DecodeUTF8");
  Object (*build)(const char*, ...) = global_function<Object(const char*, ...)>("Py_BuildValue");
  Object (*attribute)(Object,
                      const char*) = global_function<Object(Object, const char*)>("PyObject_GetAttrString");
  Object (*new_error_type)(const char*, Object, Object) =
      global_function<Object(const char*, Object, Object)>("PyErr_NewException");
  void (*set_error)(Object, Object) = global_function<void(Object, Object)>("PyErr_SetObject");
  void (*clear_error)() = global_function<void()>("PyErr_Clear");
  int (*raise_in_thread)(unsigned long,
                         Object) = global_function<int(unsigned long, Object)>("PyThreadState_SetAsyncExc");
  void (*release)(Object) = global_function<void(Object)>("Py_DecRef");

  bool is_complete() const {
    return error_type && add_pending_call && decode && build && attribute && new_error_type && set_error &&
           clear_error && raise_in_thread && release;
  }
};

// Deleted by whichever function ends up raising it.
struct Request {
  Api api;
  std::string message;
  pthread_t thread = pthread_self();

  Object text() const { return api.decode(message.data(), static_cast<ssize_t>(message.size()), "replace"); }
};

int raise_as_pending_call(void* pointer) {
  const auto* request = static_cast<Request*>(pointer);
  if (Object text = request->text()) {
    request->api.set_error(*request->api.error_type, text);
    request->api.release(text);
  }
  delete request;
  return -1;
}

// Another thread can only be sent a class, so this makes a subclass that carries the message.
void raise_in_requesting_thread(void* pointer) {
  const auto* request = static_cast<Request*>(pointer);
  const Api& api = request->api;
  Object text = request->text();
  Object members =
      text ? api.build("{s:N,s:(O)}", "__str__", api.attribute(text, "__str__"), "args", text) : nullptr;
  Object type =
      members ? api.new_error_type("builtins.FloatingPointError", *api.error_type, members) : nullptr;
  if (!type) api.clear_error();
  api.raise_in_thread(request->thread, type ? type : *api.error_type);
  for (Object object : {type, members, text}) api.release(object);
  delete request;
}

// A collection could free tensors, and so enter an allocator that this thread is already inside.
void raise_here_without_collecting(Request* request) {
  auto* const disable = global_function<int()>("PyGC_Disable");
  auto* const enable = global_function<int()>("PyGC_Enable");
  const bool was_enabled = disable && enable && disable();
  raise_in_requesting_thread(request);
  if (was_enabled) enable();
}

// This thread must not wait for the GIL itself: the holder may be waiting for a lock that our caller holds.
bool raise_on_this_thread(Request* request) {
  if (stacks::this_thread_holds_gil()) {
    raise_here_without_collecting(request);
    return true;
  }
  const auto raise = [](void* pointer) { stacks::with_gil(raise_in_requesting_thread, pointer); };
  return stacks::run_aside(raise, request, std::chrono::steady_clock::now() + std::chrono::seconds(1));
}

bool raise_on_main_thread(Request* request, bool from_main_thread) {
  if (request->api.add_pending_call(raise_as_pending_call, request) != 0) return false;
  // Before 3.13, a busy main thread notices another thread's request only when the GIL changes hands.
  const auto pass_gil = [](void* /*unused*/) { stacks::with_gil([](void* /*unused*/) {}, nullptr); };
  if (!from_main_thread) stacks::run_aside(pass_gil, nullptr, {});
  return true;
}

}  // namespace

bool raise_in_python(std::string_view message) {
  const KeepErrno keep_errno;
  if (!stacks::search_for_python() || !stacks::python_is_running()) return false;
  const Api api;
  if (!api.is_complete()) return false;
  auto* request = new Request{api, std::string(message)};
  const bool is_main_thread = gettid() == getpid();
  const bool sent = !is_main_thread && stacks::PythonFrame::innermost()
                        ? raise_on_this_thread(request)
                        : raise_on_main_thread(request, is_main_thread);
  if (!sent) delete request;
  return sent;
}

}  // namespace nanwatch
