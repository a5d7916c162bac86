// What a kernel's mangled name says about its parameters.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/dtype.h"

namespace nanwatch::outputs {

struct DeclaredType {
  enum class Kind : uint8_t {
    floats,
    integers,
    bytes,   // unsigned char, which is an integer more often than not
    raw,     // void or char
    opaque,  // a class, an enum or a pointer
  };
  Kind kind = Kind::opaque;  // of the pointee, for a pointer
  DType dtype = DType::f32;
  bool is_pointer = false;
  bool is_const = false;  // the pointee
  bool points_to_pointers = false;
  uint32_t bytes = 0;  // of the parameter; 0 if unknown
  uint32_t alignment = 0;
};

// Nothing for a name that is not mangled, or that cannot be demangled.
std::optional<std::vector<DeclaredType>> parse_signature(std::string_view mangled_name);

}  // namespace nanwatch::outputs
