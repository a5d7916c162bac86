#include "outputs/typing.h"

#include <utility>

namespace nanwatch::outputs {
namespace {

using Declared = DeclaredType::Kind;

bool fits(DType dtype, uint32_t bytes) {
  return bytes == 0 || info(dtype).bytes <= bytes;
}

// Narrow floats have no type in C, and often travel in arrays of integers.
bool is_narrow(DType dtype) {
  return info(dtype).bytes < 4;
}

Typing type_of_undeclared(Makeup value, uint32_t bytes) {
  const auto has = [&](TypeSet types) { return (value.made & types) != 0; };
  if (has(kMixed)) return {Typing::Kind::unknown};
  if (has(kFloats)) {
    const auto dtype = only_float(value.made);
    if (!dtype || has(kInteger)) return {Typing::Kind::unknown};
    return fits(*dtype, bytes) ? Typing{Typing::Kind::floats, *dtype} : Typing{Typing::Kind::integers};
  }
  // A short value made of a float's bits may be a hash, or a conversion done in software.
  if (has(kFloatBits)) return {bytes == 2 ? Typing::Kind::unknown : Typing::Kind::integers};
  if (has(kInteger) && has(kLoaded) && value.floats() != 0) return {Typing::Kind::unknown};
  if (has(kInteger) || value.carried == kInteger) return {Typing::Kind::integers};
  if (const auto dtype = only_float(value.carried); dtype && fits(*dtype, bytes)) {
    return (value.carried & kInteger) != 0 ? Typing{Typing::Kind::unknown}
                                           : Typing{Typing::Kind::floats, *dtype};
  }
  if (has(kUntyped)) return {bytes == 1 && !has(kLoaded) ? Typing::Kind::integers : Typing::Kind::unknown};
  return {has(kLoaded) ? Typing::Kind::moved : Typing::Kind::neutral};
}

}  // namespace

Typing combined(Typing a, Typing b) {
  if (a.kind > b.kind) std::swap(a, b);
  return a == b || a.kind <= Typing::Kind::moved ? b : Typing{Typing::Kind::unknown};
}

Typing type_of_pointee(const DeclaredType& pointer) {
  if (pointer.kind == Declared::floats) return {Typing::Kind::floats, pointer.dtype};
  return {pointer.kind == Declared::integers || pointer.kind == Declared::bytes ? Typing::Kind::integers
                                                                                : Typing::Kind::unknown};
}

Typing type_of_store(Makeup value, const DeclaredType& pointer, uint32_t bytes) {
  const Typing found = type_of_undeclared(value, bytes);
  const bool is_computed_float = found.kind == Typing::Kind::floats && (value.made & kFloats) != 0;
  if (pointer.kind == Declared::integers || pointer.points_to_pointers) {
    return is_computed_float && is_narrow(found.dtype) ? found : Typing{Typing::Kind::integers};
  }
  if (pointer.kind == Declared::bytes && bytes == 1 && !is_computed_float) return {Typing::Kind::integers};
  if (pointer.kind != Declared::floats) return found;

  const DType component = component_of(pointer.dtype);
  if (is_computed_float && found.dtype != component && (value.made & kFloatBits) == 0) return found;
  const bool is_stored_as_declared = value.carried == type_bit(component) && bytes == info(component).bytes;
  if ((value.made & kInteger) != 0 && !is_narrow(component) && !is_stored_as_declared) {
    if ((value.made & kMixed) != 0) return {Typing::Kind::unknown};
    if ((value.made & (kFloats | kFloatBits)) == 0) return {Typing::Kind::integers};
  }
  return type_of_pointee(pointer);
}

Typing type_of_load(TypeSet used_as, const DeclaredType& pointer, uint32_t bytes) {
  if (pointer.kind == Declared::floats) return type_of_pointee(pointer);
  const bool holds_integers = pointer.kind == Declared::integers || pointer.points_to_pointers;
  if (const auto dtype = only_float(used_as); dtype && fits(*dtype, bytes)) {
    if (!holds_integers || is_narrow(*dtype)) return {Typing::Kind::floats, *dtype};
  }
  if (holds_integers || (pointer.kind == Declared::bytes && bytes == 1)) return {Typing::Kind::integers};
  if ((used_as & kFloats) != 0) return {Typing::Kind::unknown};
  return {(used_as & kInteger) != 0 ? Typing::Kind::integers : Typing::Kind::moved};
}

}  // namespace nanwatch::outputs
