// Follows images, libraries, modules, kernels and functions from one handle to the next.
#pragma once

#include "adapters/call.h"
#include "adapters/driver/memory_calls.h"
#include "adapters/driver/variables.h"
#include "engine/memory.h"

namespace nanwatch {

template <class Owner>
void on_load(Call& call, Owner* owner, const void* image) {
  if (call.forward()) kernels_of(call.engine()).load(*owner, image);
}

template <class Owner>
void on_load_file(Call& call, Owner* owner, const char* path) {
  if (call.forward()) kernels_of(call.engine()).load_file(*owner, path);
}

template <class Owner>
void on_get_variable(Call& call, CUdeviceptr* address, size_t* bytes, Owner owner, const char* name) {
  if (!address || !call.real_function() || !call.forward()) return;
  // The program need not have asked for the size.
  size_t size = bytes ? *bytes : 0;
  using Query = CUresult (*)(CUdeviceptr*, size_t*, Owner, const char*);
  if (!bytes) reinterpret_cast<Query>(call.real_function())(nullptr, &size, owner, name);
  note_variable(call.engine(), owner, {*address, *address + size});
}

inline void on_unload(Call& call, const void* owner) {
  // Before the real call: once that returns, another thread can be given the same handle.
  kernels_of(call.engine()).unload(owner);
  forward_free(call, call.engine().memory().variables_of(owner));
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
  if (call.forward()) kernels_of(call.engine()).name(*function, module, name);
}

inline void on_library_get_kernel(Call& call, CUkernel* kernel, CUlibrary library, const char* name) {
  if (call.forward()) kernels_of(call.engine()).name(*kernel, library, name);
}

inline void on_library_get_module(Call& call, CUmodule* module, CUlibrary library) {
  if (call.forward()) kernels_of(call.engine()).alias(*module, library);
}

inline void on_kernel_get_function(Call& call, CUfunction* function, CUkernel kernel) {
  if (call.forward()) kernels_of(call.engine()).alias(*function, kernel);
}

}  // namespace nanwatch
