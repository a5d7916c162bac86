// Our __cxa_throw and abort. Every C++ exception of every process under the preload comes through here.
//
// An exception goes on to the function that the thrower would have called.
#include <dlfcn.h>

#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/kernel_name.h"
#include "base/libraries.h"
#include "base/signals.h"
#include "base/thrown_object.h"
#include "engine/failed_allocations.h"
#include "engine/failed_calls.h"
#include "process/running.h"

using Throw = void (*)(void* object, void* type, void (*destroy)(void*));
extern "C" [[noreturn]] void nanwatch_private_throw(void* object, void* type, void (*destroy)(void*));

namespace nanwatch {
namespace {

constexpr Library kCppRuntime{{"libstdc++.so.6", "libc++abi.so.1"}, "libstdc++", 0};
constexpr size_t kLongestMessage = 1 << 16;

// Their what() takes the GIL, or they are thrown and caught in the normal course of things.
constexpr std::string_view kIgnoredTypes[] = {"python_error", "error_already_set", "stop_iteration",
                                              "cudnn_frontend"};

std::string message_of(const ThrownObject& thrown, Adapters adapters) {
  const auto is_in_its_name = [&](std::string_view part) {
    return thrown.type_name().find(part) != std::string_view::npos;
  };
  if (std::ranges::any_of(kIgnoredTypes, is_in_its_name)) return {};
  for (Adapter* adapter : adapters) {
    if (std::optional<std::string> message = adapter->message_of(thrown)) return *message;
  }
  const auto* const exception = static_cast<const std::exception*>(thrown.as("St9exception"));
  const char* const message = exception ? exception->what() : nullptr;
  return message ? std::string(message, strnlen(message, kLongestMessage)) : "";
}

[[gnu::noinline]] void report_if_about_the_gpu(const ThrownObject& thrown) noexcept {
  if (Guard::is_inside()) return;
  with_running_engine([&](Engine& engine) {
    std::string message = message_of(thrown, engine.adapters());
    if (!is_about_the_gpu(message)) return;
    // The demangler takes a type's name as that of its type_info's name.
    const std::string name = full_kernel_name("_ZTS" + std::string(thrown.type_name()));
    engine.failed_allocations().settle();
    engine.failed_calls().report_throw(
        {name.substr(name.starts_with("typeinfo name for ") ? 18 : 0), std::move(message)});
  });
}

}  // namespace
}  // namespace nanwatch

// An exception that nothing catches ends here, and its report was held back in case something would.
extern "C" [[gnu::visibility("default"), noreturn]] void nanwatch_abort() asm("abort");

void nanwatch_abort() {
  using namespace nanwatch;
  if (running_engine() && !Guard::is_inside() && !is_in_signal_handler())
    with_running_engine([](Engine& engine) { engine.failed_calls().print_held_report(); });
  reinterpret_cast<void (*)()>(real_dlsym(RTLD_NEXT, "abort"))();
  __builtin_trap();
}

// It has nothing to clean up, so that the thrower's unwinder passes it without calling into our runtime.
extern "C" [[gnu::visibility("default"), noreturn]] void nanwatch_throw(
    void* object, void* type, void (*destroy)(void*)) asm("__cxa_throw");

void nanwatch_throw(void* object, void* type, void (*destroy)(void*)) {
  using namespace nanwatch;
  // A call that never returns can be the last instruction of its file.
  const void* const caller = static_cast<const char*>(__builtin_return_address(0)) - 1;
  if (!is_ours(caller)) {
    report_if_about_the_gpu({object, type});
    if (void* real = binding_for(kCppRuntime, "__cxa_throw", caller).function)
      reinterpret_cast<Throw>(real)(object, type, destroy);
  }
  nanwatch_private_throw(object, type, destroy);
}
