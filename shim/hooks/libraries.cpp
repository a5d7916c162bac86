#include "hooks/libraries.h"

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <cstdint>
#include <new>
#include <string_view>

#include "stacks/keep_errno.h"

// The start of this library and the end of its code, from the linker.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[];
extern "C" [[gnu::visibility("hidden")]] const char __etext[];

namespace nanwatch {
namespace {

struct KnownBinding {
  const char* symbol;
  const void* caller;
  Binding binding;
};

constexpr size_t kBindingSlots = 4096;
constexpr size_t kBindingProbes = 16;
constinit std::atomic<const KnownBinding*> known_bindings[kBindingSlots]{};

// Null for the main program, whose scope is the global one.
void* open_file_at(const void* address) {
  Dl_info object;
  link_map* map = nullptr;
  if (!dladdr1(address, &object, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) || !*map->l_name)
    return nullptr;
  return dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
}

// In the file at an address, and in those that it needs.
void* find_from(const void* address, const char* symbol) {
  void* const file = open_file_at(address);
  if (!file) return nullptr;
  void* const found = real_dlsym(file, symbol);
  dlclose(file);
  return is_ours(found) ? nullptr : found;
}

Binding bind(const Library& library, const char* symbol, const void* caller) {
  const KeepErrno keep;
  void* function = real_dlsym(RTLD_NEXT, symbol);
  // Another preload comes before the library, but the library's other major does not.
  if (!function || (library.has_versions && is_in_file(function, library.own_prefix))) {
    if (void* own = find_from(caller, symbol)) function = own;
  }
  if (!function) function = find_next(library, symbol);
  // The address is about to be remembered, so its file must stay.
  if (function) open_file_at(function);
  dlerror();
  return {function, is_in_file(caller, library.own_prefix)};
}

}  // namespace

// It can be asked for before any constructor has run, even by an allocator, so it uses nothing but dlvsym.
DlsymFunction real_dlsym_function() {
  static constinit std::atomic<void*> found = nullptr;
  for (const char* version : {"GLIBC_2.34", "GLIBC_2.2.5"}) {
    if (!found) found = dlvsym(RTLD_NEXT, "dlsym", version);
  }
  return reinterpret_cast<DlsymFunction>(found.load());
}

void* real_dlsym(void* handle, const char* symbol) {
  void* const address = real_dlsym_function()(handle, symbol);
  // RTLD_NEXT goes by the return address, which has to be ours: this must not become a tail call.
  asm volatile("" ::: "memory");
  return address;
}

void* find_loaded(const Library& library) {
  for (const char* soname : library.sonames) {
    if (void* handle = soname ? dlopen(soname, RTLD_LAZY | RTLD_NOLOAD) : nullptr) return handle;
  }
  return nullptr;
}

void* find_next(const Library& library, const char* symbol) {
  if (void* next = real_dlsym(RTLD_NEXT, symbol)) return next;
  void* const handle = find_loaded(library);
  return handle ? real_dlsym(handle, symbol) : nullptr;
}

Binding binding_for(const Library& library, const char* symbol, const void* caller) {
  const uint64_t key = reinterpret_cast<uintptr_t>(caller) + 31 * reinterpret_cast<uintptr_t>(symbol);
  const size_t first = key * 0x9E3779B97F4A7C15 >> 32;
  for (size_t probe = 0; probe < kBindingProbes; ++probe) {
    std::atomic<const KnownBinding*>& slot = known_bindings[(first + probe) % kBindingSlots];
    const KnownBinding* known = slot.load(std::memory_order_acquire);
    if (known && known->symbol == symbol && known->caller == caller) return known->binding;
    if (known) continue;

    const Binding binding = bind(library, symbol, caller);
    const auto* const made =
        binding.function ? new (std::nothrow) KnownBinding{symbol, caller, binding} : nullptr;
    if (!slot.compare_exchange_strong(known, made)) delete made;
    return binding;
  }
  return bind(library, symbol, caller);
}

bool is_ours(const void* address) {
  return address >= __ehdr_start && address < __etext;
}

bool is_in_file(const void* address, const char* prefix) {
  Dl_info object;
  if (!dladdr(address, &object) || !object.dli_fname) return false;
  const std::string_view path = object.dli_fname;
  return path.substr(path.rfind('/') + 1).starts_with(prefix);
}

}  // namespace nanwatch
