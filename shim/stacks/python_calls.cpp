// The native half of python_stop.py.
#include "stacks/python_calls.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <memory>

#include "base/keep_errno.h"
#include "stacks/gil.h"
#include "stacks/python_object.h"

namespace nanwatch {
namespace {

using namespace stacks;
using namespace std::chrono_literals;

constexpr char kSource[] =
#include "python_stop.py.inc"
    ;
constexpr int kFileInput = 257;  // Py_file_input
constexpr int kStatus = 65;

const pid_t first_process = getpid();
PythonCallbacks callbacks;
constinit Object loaded_script = nullptr;  // see script()
std::atomic<pid_t> waiting_for_main = 0;   // the process in which a request is pending

struct Request {
  Interruption interruption;
  pthread_t thread = pthread_self();
};

bool has_python() {
  return search_for_python() && python_is_running();
}

Object before_exit(Object /*self*/, Object status) {
  const long given = python<long>("PyLong_AsLong", status);
  if (python("PyErr_Occurred")) return nullptr;
  if (callbacks.before_exit) callbacks.before_exit(given);
  python<void>("Py_IncRef", none());
  return none();
}

Object is_another_thread_saving(Object /*self*/, Object /*argument*/) {
  return python("PyBool_FromLong",
                long{callbacks.is_another_thread_saving && callbacks.is_another_thread_saving()});
}

Object is_forked(Object /*self*/, Object /*argument*/) {
  return python("PyBool_FromLong", long{getpid() != first_process});
}

// The globals of python_stop.py, which is run on first use.
Object script() {
  if (loaded_script) return loaded_script;
  static Method methods[] = {{"before_exit", before_exit, kOneArgument},
                             {"is_another_thread_saving", is_another_thread_saving, kNoArguments},
                             {"is_forked", is_forked, kNoArguments}};
  const Owned globals(python("PyDict_New"));
  const Owned code(python("Py_CompileString", +kSource, "<nanwatch>", kFileInput));
  if (!globals || !code) return nullptr;
  const auto define = [&](const char* name, Object value) {
    python<int>("PyDict_SetItemString", globals.get(), name, value);
  };
  define("__builtins__", python("PyEval_GetBuiltins"));
  for (Method& method : methods) define(method.name, function_for(method, nullptr).get());
  if (!Owned(python("PyEval_EvalCode", code.get(), globals.get(), globals.get())).get()) return nullptr;
  python<void>("Py_IncRef", globals.get());
  return loaded_script = globals.get();
}

// Returns a new reference, or null with no error set.
template <class... Arguments>
Object call_script(const char* name, const char* format = nullptr, Arguments... arguments) {
  Object function = script() ? python("PyDict_GetItemString", script(), name) : nullptr;
  auto* const call_function = global_function<Object(Object, const char*, ...)>("PyObject_CallFunction");
  Object result = function ? call_function(function, format, arguments...) : nullptr;
  if (!result) python<void>("PyErr_Clear");
  return result;
}

Owned string_of(const std::string& text) {
  return Owned(python("PyUnicode_DecodeUTF8", text.data(), static_cast<ssize_t>(text.size()), "replace"));
}

Owned call_script_with(const char* name, const Interruption& interruption) {
  return Owned(call_script(name, "OiO", string_of(interruption.message).get(), int{interruption.is_final},
                           string_of(interruption.record).get()));
}

int raise_as_pending_call(void* pointer) {
  const std::unique_ptr<Request> request(static_cast<Request*>(pointer));
  const bool may_raise = !callbacks.may_raise || callbacks.may_raise();
  const Owned error = may_raise ? call_script_with("error_to_raise", request->interruption) : Owned(nullptr);
  if (may_raise && callbacks.after_raise) callbacks.after_raise(static_cast<bool>(error));
  waiting_for_main = 0;
  if (!error) return 0;
  python<void>("PyErr_SetObject", error["__class__"].get(), error.get());
  return -1;
}

// PyThreadState_SetAsyncExc takes only a class, so this makes a subclass that carries the message. It runs no
// bytecode, which could let go of the GIL while its caller holds a lock of the framework's.
void raise_in_requesting_thread(void* pointer) {
  const std::unique_ptr<Request> request(static_cast<Request*>(pointer));
  const bool is_final = request->interruption.is_final;
  Object base =
      *static_cast<Object*>(global_symbol(is_final ? "PyExc_SystemExit" : "PyExc_FloatingPointError"));
  const Owned text = string_of(request->interruption.message);
  Object finding = loaded_script ? python("PyDict_GetItemString", loaded_script, "finding_property") : none();
  auto* const build = global_function<Object(const char*, ...)>("Py_BuildValue");
  const Owned members(build("{s:O,s:(O),s:i,s:i,s:O,s:O}", "__str__", text["__str__"].get(), "args",
                            text.get(), "code", kStatus, "_from_nanwatch", 1, "_record",
                            string_of(request->interruption.record).get(), "finding", finding));
  const char* const name = is_final ? "nanwatch.Stop" : "builtins.FloatingPointError";
  const Owned type(members ? python("PyErr_NewException", name, base, members.get()) : nullptr);
  python<int>("PyThreadState_SetAsyncExc", request->thread, type ? type.get() : base);
}

// A garbage collection could free tensors, and so enter an allocator that this thread is already inside.
void raise_here_without_collecting(Request* request) {
  auto* const disable = global_function<int()>("PyGC_Disable");
  auto* const enable = global_function<int()>("PyGC_Enable");
  const bool was_enabled = disable && enable && disable();
  raise_in_requesting_thread(request);
  if (was_enabled) enable();
}

void raise_from_helper(void* request) {
  python<void>("Py_DecRef", call_script("watch_destructors"));
  raise_in_requesting_thread(request);
}

}  // namespace

void prepare_python(const PythonCallbacks& given) {
  callbacks = given;
  if (has_python())
    run_soon_in_python([] { python<void>("Py_DecRef", call_script("watch_immediate_exit")); });
}

bool is_main_thread() {
  return gettid() == getpid();
}

// This thread must not wait for the GIL itself: the holder may be waiting for a lock that our caller holds.
bool raise_on_this_thread(const Interruption& interruption) {
  const KeepErrno keep_errno;
  if (is_main_thread()) return raise_on_main_thread(interruption);
  if (!has_python()) return false;
  auto* const request = new Request{interruption};
  if (this_thread_holds_gil()) {
    raise_here_without_collecting(request);
    return true;
  }
  const auto raise = [](void* pointer) { with_gil(raise_from_helper, pointer); };
  if (run_on_new_thread(raise, request, std::chrono::steady_clock::now() + 1s)) return true;
  delete request;
  return false;
}

bool raise_on_main_thread(const Interruption& interruption) {
  const KeepErrno keep_errno;
  if (!has_python()) return false;
  if (waiting_for_main.exchange(getpid()) == getpid()) return true;
  auto* const request = new Request{interruption};
  if (python<int>("Py_AddPendingCall", &raise_as_pending_call, static_cast<void*>(request)) != 0) {
    delete request;
    waiting_for_main = 0;
    return false;
  }
  // Before 3.13, a busy main thread notices another thread's request only when the GIL changes hands.
  const auto pass_gil = [](void* /*unused*/) { with_gil([](void* /*unused*/) {}, nullptr); };
  if (!is_main_thread()) run_on_new_thread(pass_gil, nullptr, {});
  return true;
}

// Python looks at its pending calls when a signal interrupts a wait. SIGURG is one that programs ignore.
void wake_main_thread() {
  struct sigaction action{};
  if (sigaction(SIGURG, nullptr, &action) != 0) return;
  if (action.sa_handler == SIG_DFL) {
    action = {};
    action.sa_handler = [](int) {};
    sigaction(SIGURG, &action, nullptr);
    syscall(SYS_tgkill, getpid(), getpid(), SIGURG);
  }
}

bool replace_coming_error(const Interruption& interruption) {
  struct Exchange {
    const Interruption& interruption;
    bool is_replaced = false;
  } exchange{interruption};
  const auto replace = [](void* pointer) {
    auto& [asked, is_replaced] = *static_cast<Exchange*>(pointer);
    const Owned answer = call_script_with("replace_coming_error", asked);
    is_replaced = answer && python<int>("PyObject_IsTrue", answer.get()) == 1;
  };
  with_gil(replace, &exchange);
  return exchange.is_replaced;
}

void leave_python() {
  const auto leave = [](void* /*unused*/) {
    with_gil([](void* /*unused*/) { call_script("leave"); }, nullptr);
  };
  if (has_python()) run_on_new_thread(leave, nullptr, std::chrono::steady_clock::now() + 10s);
}

}  // namespace nanwatch
