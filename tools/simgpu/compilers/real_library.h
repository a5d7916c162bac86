// NVIDIA's own library, behind the stand-in that this is linked into. The build defines SIMGPU_REAL_LIBRARY.
#pragma once

namespace simgpu {

// Null, with a complaint, if the library is not found.
void* real_function(const char* name);

#define SIMGPU_REAL(name) reinterpret_cast<decltype(&name)>(simgpu::real_function(#name))

// The programs or links to which a stand-in has added line information that their caller did not ask for.
void mark_for_hiding(const void* handle, bool hides);
bool is_marked_for_hiding(const void* handle);

}  // namespace simgpu
