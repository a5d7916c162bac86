// The vendor's libraries whose functions we hook. None is linked: each is found in the process.
#pragma once

#include <array>

namespace nanwatch {

struct Library {
  std::array<const char*, 3> sonames;  // newest first
  // A look-up made from a file whose name starts so is the library's own business.
  const char* own_prefix;
  int status_if_absent;
  bool calls_the_driver = false;
};

inline constexpr Library kDriver{{"libcuda.so.1", "libcuda.so"}, "libcuda.so", 3};         // NOT_INITIALIZED
inline constexpr Library kCupti{{"libcupti.so.13", "libcupti.so.12"}, "libcupti.so", 15};  // NOT_INITIALIZED

// The C library's dlsym, whoever else defines one.
using DlsymFunction = void* (*)(void*, const char*);
DlsymFunction real_dlsym_function();
void* real_dlsym(void* handle, const char* symbol);

// A copy of the library that is already loaded, even with RTLD_LOCAL. It is kept loaded from then on.
void* find_loaded(const Library& library);

// What the program would have got for a symbol that we export. Null if nothing.
void* find_next(const Library& library, const char* symbol);

bool is_ours(const void* address);

// Whether the address is in a file whose name starts with `prefix`.
bool is_in_file(const void* address, const char* prefix);

}  // namespace nanwatch
