// Decides what a load or store holds, from its values and from the pointer's declared type.
#pragma once

#include "outputs/signature.h"
#include "outputs/value_types.h"

namespace nanwatch::outputs {

struct Typing {
  enum class Kind : uint8_t {
    neutral,  // constants that are finite whatever their type
    moved,
    floats,
    integers,
    unknown,
  };
  Kind kind = Kind::neutral;
  DType dtype = DType::f32;

  bool operator==(const Typing&) const = default;
};

// The typing of an array that is accessed both as `a` and as `b`.
Typing combined(Typing a, Typing b);

// `bytes` is the size of the whole access, or 0.
Typing type_of_store(Makeup value, const DeclaredType& pointer, uint32_t bytes);
Typing type_of_load(TypeSet used_as, const DeclaredType& pointer, uint32_t bytes);
Typing type_of_pointee(const DeclaredType& pointer);

}  // namespace nanwatch::outputs
