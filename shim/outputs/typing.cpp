#include "outputs/typing.h"

#include <utility>

namespace nanwatch::outputs {
namespace {

using Kind = Typing::Kind;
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
  if (has(kMixed)) return {Kind::unknown};
  if (has(kFloats)) {
    const auto dtype = only_float(value.made);
    if (!dtype || has(kInteger)) return {Kind::unknown};
    return fits(*dtype, bytes) ? Typing{Kind::floats, *dtype} : Typing{Kind::integers};
  }
  // A short value made of a float's bits may be a hash, or a conversion done in software.
  if (has(kFloatBits)) return {bytes == 2 ? Kind::unknown : Kind::integers};
  if (has(kInteger) && has(kLoaded) && value.floats() != 0) return {Kind::unknown};
  if (has(kInteger) || value.carried == kInteger) return {Kind::integers};
  if (const auto dtype = only_float(value.carried); dtype && fits(*dtype, bytes)) {
    return (value.carried & kInteger) != 0 ? Typing{Kind::unknown} : Typing{Kind::floats, *dtype};
  }
  if (has(kUntyped)) return {bytes == 1 && !has(kLoaded) ? Kind::integers : Kind::unknown};
  return {has(kLoaded) ? Kind::moved : Kind::neutral};
}

}  // namespace

Typing combined(Typing a, Typing b) {
  if (a.kind > b.kind) std::swap(a, b);
  return a == b || a.kind <= Kind::moved ? b : Typing{Kind::unknown};
}

Typing type_of_pointee(const DeclaredType& pointer) {
  if (pointer.kind == Declared::floats) return {Kind::floats, pointer.dtype};
  return {pointer.kind == Declared::integers || pointer.kind == Declared::bytes ? Kind::integers
                                                                                : Kind::unknown};
}

Typing type_of_store(Makeup value, const DeclaredType& pointer, uint32_t bytes) {
  const Typing found = type_of_undeclared(value, bytes);
  const bool is_computed_float = found.kind == Kind::floats && (value.made & kFloats) != 0;
  if (pointer.kind == Declared::integers || pointer.points_to_pointers) {
    return is_computed_float && is_narrow(found.dtype) ? found : Typing{Kind::integers};
  }
  if (pointer.kind == Declared::bytes && bytes == 1 && !is_computed_float) return {Kind::integers};
  if (pointer.kind != Declared::floats) return found;

  const DType component = component_of(pointer.dtype);
  if (is_computed_float && found.dtype != component && (value.made & kFloatBits) == 0) return found;
  const bool is_stored_as_declared = value.carried == type_bit(component) && bytes == info(component).bytes;
  if ((value.made & kInteger) != 0 && !is_narrow(component) && !is_stored_as_declared) {
    if ((value.made & kMixed) != 0) return {Kind::unknown};
    if ((value.made & (kFloats | kFloatBits)) == 0) return {Kind::integers};
  }
  return type_of_pointee(pointer);
}

Typing type_of_load(TypeSet used_as, const DeclaredType& pointer, uint32_t bytes) {
  if (pointer.kind == Declared::floats) return type_of_pointee(pointer);
  const bool holds_integers = pointer.kind == Declared::integers || pointer.points_to_pointers;
  if (const auto dtype = only_float(used_as); dtype && fits(*dtype, bytes)) {
    if (!holds_integers || is_narrow(*dtype)) return {Kind::floats, *dtype};
  }
  if (holds_integers || (pointer.kind == Declared::bytes && bytes == 1)) return {Kind::integers};
  if ((used_as & kFloats) != 0) return {Kind::unknown};
  return {(used_as & kInteger) != 0 ? Kind::integers : Kind::moved};
}

}  // namespace nanwatch::outputs
