// Follows images, libraries, modules, kernels and functions from one handle to the next.
#pragma once

#include "watch/call.h"
#include "watch/lifetimes.h"
#include "watch/session.h"
#include "watch/variables.h"

namespace nanwatch {

template <class Owner>
void on_load(Call& call, Owner* owner, const void* image) {
  if (call.succeeds()) call.session.kernels.load(*owner, image);
}

template <class Owner>
void on_load_file(Call& call, Owner* owner, const char* path) {
  if (call.succeeds()) call.session.kernels.load_file(*owner, path);
}

template <class Owner>
void on_get_variable(Call& call, CUdeviceptr* address, size_t* bytes, Owner owner, const char* name) {
  if (!address || call.is_only_observed || !call.succeeds()) return;
  // The program need not have asked for the size.
  size_t size = bytes ? *bytes : 0;
  using Query = CUresult (*)(CUdeviceptr*, size_t*, Owner, const char*);
  if (!bytes) reinterpret_cast<Query>(call.real_function())(nullptr, &size, owner, name);
  note_variable(call, owner, {*address, *address + size});
}

inline void on_module_load_data_ex(Call& call, CUmodule* module, const void* image, unsigned, CUjit_option*,
                                   void**) {
  on_load(call, module, image);
}

inline void on_library_load_data(Call& call, CUlibrary* library, const void* image, CUjit_option*, void**,
                                 unsigned, CUlibraryOption*, void**, unsigned) {
  on_load(call, library, image);
}

inline void on_library_load_from_file(Call& call, CUlibrary* library, const char* path, CUjit_option*, void**,
                                      unsigned, CUlibraryOption*, void**, unsigned) {
  on_load_file(call, library, path);
}

inline void on_module_get_function(Call& call, CUfunction* function, CUmodule module, const char* name) {
  if (call.succeeds()) call.session.kernels.name(*function, module, name);
}

inline void on_library_get_kernel(Call& call, CUkernel* kernel, CUlibrary library, const char* name) {
  if (call.succeeds()) call.session.kernels.name(*kernel, library, name);
}

inline void on_library_get_module(Call& call, CUmodule* module, CUlibrary library) {
  if (call.succeeds()) call.session.kernels.alias(*module, library);
}

inline void on_kernel_get_function(Call& call, CUfunction* function, CUkernel kernel) {
  if (call.succeeds()) call.session.kernels.alias(*function, kernel);
}

}  // namespace nanwatch
