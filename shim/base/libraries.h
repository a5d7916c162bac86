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
  const char* status_namer = nullptr;  // its function that gives a status a name
  // Its symbols carry its major version, so two majors can share a process.
  bool has_versions = false;
};

inline constexpr Library kDriver{{"libcuda.so.1", "libcuda.so"}, "libcuda.so", 3};         // NOT_INITIALIZED
inline constexpr Library kCupti{{"libcupti.so.13", "libcupti.so.12"}, "libcupti.so", 15};  // NOT_INITIALIZED

inline constexpr Library kCudnn{
    {"libcudnn.so.9", "libcudnn.so.8"}, "libcudnn", 1001, true, "cudnnGetErrorString", true};
inline constexpr Library kCublas{{"libcublas.so.13", "libcublas.so.12", "libcublas.so.11"},
                                 "libcublas",
                                 1,
                                 true,
                                 "cublasGetStatusName",
                                 true};
inline constexpr Library kCublasLt{{"libcublasLt.so.13", "libcublasLt.so.12", "libcublasLt.so.11"},
                                   "libcublas",
                                   1,
                                   true,
                                   "cublasLtGetStatusName",
                                   true};
inline constexpr Library kNccl{{"libnccl.so.2"}, "libnccl", 3, true, "ncclGetErrorString"};

// The status of both is INTERNAL_ERROR.
inline constexpr Library kNvrtc{
    {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"}, "libnvrtc", 11, false, nullptr, true};
inline constexpr Library kNvJitLink{
    {"libnvJitLink.so.13", "libnvJitLink.so.12"}, "libnvJitLink", 6, false, nullptr, true};

// The C library's dlsym, whoever else defines one.
using DlsymFunction = void* (*)(void*, const char*);
DlsymFunction real_dlsym_function();
void* real_dlsym(void* handle, const char* symbol);

// A copy of the library that is already loaded, even with RTLD_LOCAL. It is kept loaded from then on.
void* find_loaded(const Library& library);
// Leaves errno and dlerror() as the program would expect them.
bool is_loaded(const Library& library);

// The definition in the file at `caller` or in one that it needs, which RTLD_LOCAL hides from others.
void* find_local(const void* caller, const char* symbol);

// Whether RTLD_NEXT, asked from `caller`, would reach our export of the symbol.
bool is_ours_next_after(const void* caller, const char* symbol);

struct Binding {
  void* function = nullptr;
  bool is_internal = false;  // the caller is part of the library
};

// What the code at `caller` would have got for a symbol that we export. That may be a copy of the library
// which it has to itself, or a stub that loads the library. `symbol` is a literal. Once warm it takes no
// lock.
Binding binding_for(const Library& library, const char* symbol, const void* caller);

bool is_ours(const void* address);

// Whether the address is in a file whose name starts with `prefix`.
bool is_in_file(const void* address, const char* prefix);

}  // namespace nanwatch
