// Defines a function of a stand-in that only calls NVIDIA's. It serves for any with up to six integers or
// pointers.
#pragma once

#include <cstdint>

#include "compilers/real_library.h"

namespace simgpu {

using Word = uintptr_t;

inline Word forward(const char* name, Word if_absent, Word a, Word b, Word c, Word d, Word e, Word f) {
  const auto function = reinterpret_cast<Word (*)(Word, Word, Word, Word, Word, Word)>(real_function(name));
  return function ? function(a, b, c, d, e, f) : if_absent;
}

}  // namespace simgpu

#define SIMGPU_FORWARD(name, if_absent)                                                                 \
  extern "C" [[gnu::visibility("default")]] simgpu::Word name(                                          \
      simgpu::Word a, simgpu::Word b, simgpu::Word c, simgpu::Word d, simgpu::Word e, simgpu::Word f) { \
    return simgpu::forward(#name, if_absent, a, b, c, d, e, f);                                         \
  }
