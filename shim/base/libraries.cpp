#include "base/libraries.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <new>
#include <string>
#include <string_view>
#include <vector>

#include "base/cache.h"
#include "base/keep_errno.h"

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

// A JIT compiler can bring thousands of callers.
constinit Cache<KnownBinding, 2048, 8> known_bindings;

const link_map* file_at(const void* address) {
  Dl_info object;
  link_map* map = nullptr;
  return dladdr1(address, &object, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) ? map : nullptr;
}

// Null for the main program, whose scope is the global one.
void* open_file(const char* path) {
  return *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
}

void* open_file_at(const void* address) {
  const link_map* const file = file_at(address);
  return file ? open_file(file->l_name) : nullptr;
}

// In an open file, and in those that it needs. It closes the file.
void* find_in(void* file, const char* symbol) {
  if (!file) return nullptr;
  void* const found = real_dlsym(file, symbol);
  dlclose(file);
  return is_ours(found) ? nullptr : found;
}

// In the order of their loading. The program's own path is empty.
std::vector<std::string> loaded_files() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* file, size_t, void* list) {
        // No exception may pass through the loader, which holds its lock.
        try {
          static_cast<decltype(paths)*>(list)->emplace_back(file->dlpi_name);
          return 0;
        } catch (const std::bad_alloc&) {
          return 1;
        }
      },
      &paths);
  return paths;
}

// A file may use a library that only its parent names, and a parent is loaded just before its children.
// The rest are tried too, since a tail call has no return address of its own.
void* find_near(const void* caller, const char* symbol) {
  std::vector<std::string> paths = loaded_files();
  const link_map* const file = file_at(caller);
  std::reverse(paths.begin(), file ? std::ranges::find(paths, file->l_name) : paths.begin());
  for (const std::string& path : paths) {
    if (void* found = find_in(open_file(path.c_str()), symbol)) return found;
  }
  return nullptr;
}

Binding bind(const Library& library, const char* symbol, const void* caller) {
  const KeepErrno keep;
  void* function = real_dlsym(RTLD_NEXT, symbol);
  // Another preload comes before the library, but the library's other major does not.
  if (!function || (library.has_versions && is_in_file(function, library.own_prefix))) {
    if (void* own = find_local(caller, symbol)) function = own;
  }
  const bool is_internal = is_in_file(caller, library.own_prefix);
  if (!function && !is_internal) function = find_near(caller, symbol);
  if (void* const loaded = function ? nullptr : find_loaded(library)) function = real_dlsym(loaded, symbol);
  // The address is about to be remembered, so its file must stay.
  if (function) open_file_at(function);
  dlerror();
  return {function, is_internal};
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

bool is_loaded(const Library& library) {
  const KeepErrno keep;
  const bool is_found = find_loaded(library) != nullptr;
  dlerror();
  return is_found;
}

void* find_local(const void* caller, const char* symbol) {
  return find_in(open_file_at(caller), symbol);
}

bool is_ours_next_after(const void* caller, const char* symbol) {
  const link_map* const from = file_at(caller);
  // Only what was loaded at the start precedes us, and that part of the list never changes.
  for (const link_map* file = file_at(__ehdr_start)->l_prev; file; file = file->l_prev) {
    if (file == from) return true;
    const void* const found = find_in(open_file(file->l_name), symbol);
    if (found && file_at(found) == file) return false;
  }
  return false;
}

Binding binding_for(const Library& library, const char* symbol, const void* caller) {
  const uint64_t key =
      key_of_address(reinterpret_cast<uintptr_t>(caller) + 31 * reinterpret_cast<uintptr_t>(symbol));
  const std::optional<KnownBinding> known = known_bindings.find(key);
  if (known && known->symbol == symbol && known->caller == caller) return known->binding;
  const Binding binding = bind(library, symbol, caller);
  if (binding.function) known_bindings.store(key, {symbol, caller, binding});
  return binding;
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
