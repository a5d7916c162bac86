#include "stacks/native_stack.h"

#include <dlfcn.h>
#include <execinfo.h>

#include <algorithm>

#include "base/cache.h"
#include "base/interner.h"
#include "stacks/python_runtime.h"

namespace nanwatch::stacks {
namespace {

constexpr int kMaxNativeDepth = 128;

using Backtrace = int (*)(void** addresses, int capacity);

constinit std::atomic<Backtrace> chosen_backtrace = nullptr;
constinit IdCache seen_native_stacks;

Interner& table() {
  static auto* const instance = new Interner(Limit::stacks, 32 << 20);
  return *instance;
}

// libunwind is many times faster than glibc. It must stay out of the global scope, where it would take
// over the program's exception handling.
Backtrace choose_backtrace() {
  void* library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
  void* function = library ? dlsym(library, "unw_backtrace") : nullptr;
  if (function) return reinterpret_cast<Backtrace>(function);
  dlerror();
  return backtrace;
}

}  // namespace

uint32_t capture_native_frames(const void* innermost) {
  Backtrace unwind = chosen_backtrace.load();
  if (!unwind) chosen_backtrace = unwind = choose_backtrace();

  std::array<void*, kMaxNativeDepth> buffer;
  std::span<void* const> addresses(buffer.data(), std::max(unwind(buffer.data(), kMaxNativeDepth), 0));
  if (const auto start = std::ranges::find(addresses, innermost); start != addresses.end()) {
    addresses = {start, addresses.end()};
  }

  Fingerprint fingerprint;
  for (void* address : addresses) fingerprint.add(reinterpret_cast<uintptr_t>(address));
  if (const auto known = seen_native_stacks.find(fingerprint.value())) return *known;

  // Python may have been loaded since the last search. A call through it has a new stack, so it gets here.
  search_for_python();
  const uint32_t id = table().intern_list(addresses);
  seen_native_stacks.store(fingerprint.value(), id);
  return id;
}

std::vector<uintptr_t> return_addresses(uint32_t id) {
  return table().list<uintptr_t>(id);
}

}  // namespace nanwatch::stacks
