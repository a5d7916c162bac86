#include "hooks/libraries.h"

#include <dlfcn.h>

#include <atomic>
#include <string_view>

// The start of this library and the end of its code, from the linker.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[];
extern "C" [[gnu::visibility("hidden")]] const char __etext[];

namespace nanwatch {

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
