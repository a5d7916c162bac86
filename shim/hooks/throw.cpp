// Our __cxa_throw and abort. Every C++ exception of every process under the preload comes through here.
//
// The thrown type belongs to the thrower's C++ runtime, so it is read by the Itanium ABI alone, and the
// exception goes on to the function that the thrower would have called.
#include <dlfcn.h>

#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/kernel_name.h"
#include "base/safe_read.h"
#include "base/signals.h"
#include "hooks/libraries.h"
#include "watch/failed_calls.h"
#include "watch/session.h"

using Throw = void (*)(void* object, void* type, void (*destroy)(void*));
extern "C" [[noreturn]] void nanwatch_private_throw(void* object, void* type, void (*destroy)(void*));

namespace nanwatch {
namespace {

constexpr Library kCppRuntime{{"libstdc++.so.6", "libc++abi.so.1"}, "libstdc++", 0};
constexpr size_t kLongestMessage = 1 << 16;

// Their what() takes the GIL, or they are thrown and caught in the normal course of things.
constexpr std::string_view kIgnoredTypes[] = {"python_error", "error_already_set", "stop_iteration",
                                              "cudnn_frontend"};

// std::type_info, and what the ABI adds for a class with bases.
struct TypeInfo {
  struct Base {
    const TypeInfo* type;
    int64_t offset_and_flags;
  };

  const TypeInfo* const* vtable;
  const char* raw_name;
  union {
    const TypeInfo* only_base;
    struct {
      uint32_t flags;
      uint32_t count;
    } several;
  };
  Base bases[1];

  std::string_view name() const { return raw_name + (*raw_name == '*'); }
  std::string_view kind() const { return vtable[-1] ? vtable[-1]->name() : ""; }
};

// The part of an object that is of the named class, or null.
const char* base_of(const char* object, const TypeInfo& type, std::string_view wanted) {
  if (type.name() == wanted) return object;
  if (type.kind() == "N10__cxxabiv120__si_class_type_infoE") return base_of(object, *type.only_base, wanted);
  if (type.kind() != "N10__cxxabiv121__vmi_class_type_infoE") return nullptr;
  for (const TypeInfo::Base& base : std::span(&type.bases[0], type.several.count)) {
    int64_t offset = base.offset_and_flags >> 8;
    const bool is_virtual = base.offset_and_flags & 1;
    if (is_virtual)
      std::memcpy(&offset, *reinterpret_cast<const char* const*>(object) + offset, sizeof offset);
    if (const char* found = base_of(object + offset, *base.type, wanted)) return found;
  }
  return nullptr;
}

// Its what() would symbolise a backtrace. The short message is the std::string after the vtable.
std::string message_of_torch_error(const char* error) {
  const auto string = reinterpret_cast<uintptr_t>(error) + sizeof(void*);
  const uintptr_t characters = safe_read<uintptr_t>(string).value_or(0);
  const size_t length = safe_read<size_t>(string + sizeof(void*)).value_or(0);
  std::string message(length <= kLongestMessage ? length : 0, '\0');
  return safe_read(characters, message.data(), message.size()) ? message : "";
}

std::string message_of(const char* object, const TypeInfo& type) {
  if (std::ranges::any_of(kIgnoredTypes, [&](std::string_view part) {
        return type.name().find(part) != std::string_view::npos;
      }))
    return {};
  if (const char* error = base_of(object, type, "N3c105ErrorE")) return message_of_torch_error(error);
  const char* const exception = base_of(object, type, "St9exception");
  const char* const message =
      exception ? reinterpret_cast<const std::exception*>(exception)->what() : nullptr;
  return message ? std::string(message, strnlen(message, kLongestMessage)) : "";
}

[[gnu::noinline]] void look_at(const void* object, const TypeInfo& type) noexcept {
  if (Guard::is_inside()) return;
  with_running_session([&](Session& session) {
    std::string message = message_of(static_cast<const char*>(object), type);
    if (!is_about_the_gpu(message)) return;
    // The demangler takes a type's name as that of its type_info's name.
    const std::string name = full_kernel_name("_ZTS" + std::string(type.name()));
    on_throw(session, {name.substr(name.starts_with("typeinfo name for ") ? 18 : 0), std::move(message)});
  });
}

}  // namespace
}  // namespace nanwatch

// An exception that nothing catches ends here, and its report was held back in case something would.
extern "C" [[gnu::visibility("default"), noreturn]] void nanwatch_abort() asm("abort");

void nanwatch_abort() {
  using namespace nanwatch;
  if (Session::if_started() && !Guard::is_inside() && !is_in_signal_handler())
    with_running_session([](Session& session) { session.failures.print_held_report(); });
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
    look_at(object, *static_cast<const TypeInfo*>(type));
    if (void* real = binding_for(kCppRuntime, "__cxa_throw", caller).function)
      reinterpret_cast<Throw>(real)(object, type, destroy);
  }
  nanwatch_private_throw(object, type, destroy);
}
