// All but watch_python_errors() runs with the GIL. sys.excepthook is left alone: libraries look at it.
#include "stacks/python_errors.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "stacks/gil.h"
#include "stacks/ownership.h"
#include "stacks/python_object.h"
#include "stacks/source_lines.h"

namespace nanwatch {
namespace {

using namespace stacks;

constexpr size_t kMaxFrames = 256;

std::atomic<void (*)(const PythonError&)> listening = nullptr;
std::atomic<void (*)()> awaiting_shutdown = nullptr;

void notify_listener(const Owned& exception, bool is_on_main_thread) noexcept try {
  const std::string type = exception["__class__"]["__name__"].text();
  if (!exception || python<int>("PyErr_GivenExceptionMatches", exception.get(),
                                *static_cast<Object*>(global_symbol("PyExc_SystemExit"))) != 0)
    return;
  const std::string message = exception.text();
  PythonError error{message.empty() ? type : type + ": " + message,
                    {},
                    is_on_main_thread,
                    static_cast<bool>(exception["_from_nanwatch"])};
  std::vector<Frame>& frames = error.stack.python;
  for (Owned entry = exception["__traceback__"]; entry && frames.size() < kMaxFrames;
       entry = entry["tb_next"]) {
    const Owned code = entry["tb_frame"]["f_code"];
    frames.push_back({code["co_filename"].text(), entry["tb_lineno"].integer(), code["co_name"].text()});
  }
  std::ranges::reverse(frames);
  stacks::mark_user_python_frames(frames);
  listening.load()(error);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): Python prints the error in any case
}

Object on_thread_error(Object earlier_hook, Object about) {
  notify_listener(borrowed(about)["exc_value"], false);
  return call(earlier_hook, about);
}

Object on_shutdown(Object /*self*/, Object /*argument*/) {
  notify_listener(borrowed(python("PySys_GetObject", "last_value")), true);
  awaiting_shutdown.load()();
  python<void>("Py_IncRef", none());
  return none();
}

void install() {
  find_line_cache();
  static Method thread_error{"excepthook", on_thread_error, kOneArgument};
  static Method shutdown{"nanwatch_shutdown", on_shutdown, kNoArguments};
  const Owned threading =
      borrowed(python("PyDict_GetItemString", python("PyImport_GetModuleDict"), "threading"));
  if (const Owned earlier = threading["excepthook"]) {
    const Owned ours = function_for(thread_error, earlier.get());
    if (ours && python<int>("PyObject_SetAttrString", threading.get(), "excepthook", ours.get()) != 0)
      python<void>("PyErr_Clear");
  }
  // threading's hook is preferred to atexit: it runs before Python waits for its threads, and before the
  // program's own exit handlers.
  Owned register_at_exit = threading["_register_atexit"];
  if (!register_at_exit) register_at_exit = Owned(python("PyImport_ImportModule", "atexit"))["register"];
  const Owned handler = function_for(shutdown, nullptr);
  if (register_at_exit && handler) const Owned result(call(register_at_exit.get(), handler.get()));
}

}  // namespace

void watch_python_errors(void (*listener)(const PythonError&), void (*before_shutdown)()) {
  const stacks::PythonRuntime* runtime = stacks::search_for_python();
  if (!runtime || !runtime->layout || !stacks::python_is_running() || listening.exchange(listener)) return;
  awaiting_shutdown = before_shutdown;
  run_soon_in_python(install);
}

}  // namespace nanwatch
