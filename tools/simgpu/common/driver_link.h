// Reaches the driver as NVIDIA's libraries do: dlopen, one dlsym, then cuGetProcAddress for all the rest.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>
#include <dlfcn.h>

namespace simgpu {

struct DriverLink {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  PFN_cuGetProcAddress_v12000 resolve =
      library ? reinterpret_cast<PFN_cuGetProcAddress_v12000>(dlsym(library, "cuGetProcAddress_v2"))
              : nullptr;

  template <typename Function>
  bool fetch(Function& function, const char* name, int version,
             cuuint64_t flags = CU_GET_PROC_ADDRESS_DEFAULT) const {
    return resolve &&
           resolve(name, reinterpret_cast<void**>(&function), version, flags, nullptr) == CUDA_SUCCESS &&
           function;
  }
};

}  // namespace simgpu
