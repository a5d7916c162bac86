#include "adapters/python_patches.h"

#include <unistd.h>

#include "adapters/kept_ptx.h"
#include "adapters/running_operator.h"
#include "config/load.h"
#include "process/start.h"
#include "stacks/gil.h"

namespace nanwatch {
namespace {

using stacks::Method;
using stacks::Object;
using stacks::Owned;
using stacks::python;

constexpr char kInstaller[] =
#include "python_patches.py.inc"
    ;
constexpr int kPythonFileInput = 257;  // Py_file_input

template <class BareCode>
Object answer_if_ptx_is_lacking(BareCode bare_code) {
  bool is_lacking = false;
  with_engine(start_engine(),
              [&](Engine& engine) { is_lacking = engine.config().ptx && lacks_ptx(bare_code()); });
  return python("PyBool_FromLong", long{is_lacking});
}

Object image_lacks_ptx(Object /*self*/, Object image) {
  char* bytes = nullptr;
  ssize_t size = 0;
  if (python<int>("PyBytes_AsStringAndSize", image, &bytes, &size) != 0) return nullptr;
  return answer_if_ptx_is_lacking([&] { return bare_code_in(std::as_bytes(std::span(bytes, size))); });
}

Object last_load_lacks_ptx(Object /*self*/, Object /*argument*/) {
  return answer_if_ptx_is_lacking(last_loaded_code);
}

Object warn_of_version(Object framework, Object why) {
  with_engine(start_engine(), [&](Engine&) {
    warn_of_unknown_version(stacks::borrowed(framework).text(), stacks::borrowed(why).text());
  });
  return python("Py_BuildValue", "");
}

// The globals that a script ends with, or nothing if it fails.
Owned run_script(const char* script, std::initializer_list<std::span<Method>> functions, Object self) {
  Owned globals(python("PyDict_New"));
  const Owned code(python("Py_CompileString", script, "<nanwatch>", kPythonFileInput));
  if (!globals || !code) return Owned(nullptr);
  python<int>("PyDict_SetItemString", globals.get(), "__builtins__", python("PyEval_GetBuiltins"));
  for (const std::span<Method> some : functions) {
    for (Method& method : some) {
      if (const Owned function = stacks::function_for(method, self))
        python<int>("PyDict_SetItemString", globals.get(), method.name, function.get());
    }
  }
  const Owned result(python("PyEval_EvalCode", code.get(), globals.get(), globals.get()));
  return result.get() ? std::move(globals) : Owned(nullptr);
}

}  // namespace

void PythonPatches::install_if_due() noexcept {
  if (is_installed()) return;
  const KeepErrno keep;
  try {
    if (!stacks::search_for_python() || !stacks::this_thread_holds_gil()) return;
    if (!python("PyDict_GetItemString", python("PyImport_GetModuleDict"), package_)) return;
    const Config config = load_config(environ).config;
    if (!is_installed_.exchange(true) && config.enable && (config.devices.gpu || is_for_any_device_))
      install();
  } catch (const std::exception& error) {
    switch_off(error.what());
  }
}

void PythonPatches::install() {
  static Method shared[] = {{"lacks_ptx", image_lacks_ptx, stacks::kOneArgument},
                            {"last_load_lacks_ptx", last_load_lacks_ptx, stacks::kNoArguments},
                            {"warn_of_unknown_version", warn_of_version, stacks::kOneArgument}};
  const Owned framework(python("PyUnicode_FromString", framework_));
  const Owned installer = run_script(kInstaller, {}, nullptr);
  const Owned script = run_script(script_, {shared, functions_}, framework.get());
  if (!installer || !script) return;
  const Owned outcome(stacks::call(python("PyDict_GetItemString", installer.get(), "install"), script.get()));
}

}  // namespace nanwatch
