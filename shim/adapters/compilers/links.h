// The two run-time linkers, nvJitLink and the driver's. A link's PTX is that of its inputs, so those are
// noted until it is complete.
#pragma once

#include "adapters/compilers/compiler.h"

namespace nanwatch {

void on_link_create(Call& call, void** link, uint32_t count, const char* const* options);
void on_link_data(Call& call, void* link, int type, const void* data, size_t bytes, const char* name);
void on_link_file(Call& call, void* link, int type, const char* path);
void on_link_complete(Call& call, void* link);

inline void on_driver_link_create(Call& call, unsigned, CUjit_option*, void**, CUlinkState* link) {
  on_link_create(call, reinterpret_cast<void**>(link), 0, nullptr);
}

inline void on_driver_link_data(Call& call, CUlinkState link, CUjitInputType type, void* data, size_t bytes,
                                const char* name, unsigned, CUjit_option*, void**) {
  on_link_data(call, link, type, data, bytes, name);
}

inline void on_driver_link_file(Call& call, CUlinkState link, CUjitInputType type, const char* path, unsigned,
                                CUjit_option*, void**) {
  on_link_file(call, link, type, path);
}

void on_driver_link_complete(Call& call, CUlinkState link, void** cubin, size_t* bytes);

}  // namespace nanwatch
