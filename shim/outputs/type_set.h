// The flags of a TypeSet, which says what a value's bits may be.
#pragma once

#include <bit>
#include <optional>
#include <string_view>

#include "kernels/dtype.h"
#include "outputs/graph.h"

namespace nanwatch::outputs {

constexpr TypeSet type_bit(DType dtype) {
  return 1U << static_cast<int>(dtype);
}

inline constexpr TypeSet kF64 = type_bit(DType::f64);
inline constexpr TypeSet kF32 = type_bit(DType::f32);
inline constexpr TypeSet kF16 = type_bit(DType::f16);
inline constexpr TypeSet kBf16 = type_bit(DType::bf16);
inline constexpr TypeSet kFloats = 0xff;  // the real DTypes
inline constexpr TypeSet kInteger = 1U << 8;
inline constexpr TypeSet kFloatBits = 1U << 9;  // integer arithmetic on the bits of a float
inline constexpr TypeSet kLoaded = 1U << 10;
inline constexpr TypeSet kHarmless = 1U << 11;  // a constant that is finite in every wide format
inline constexpr TypeSet kZero = 1U << 12;      // zero, or only a sign bit
inline constexpr TypeSet kUntyped = 1U << 13;   // any other constant, a parameter, or of unknown origin
inline constexpr TypeSet kMixed = 1U << 14;     // a float beside something else in one word

// The float type, if there is just one.
constexpr std::optional<DType> only_float(TypeSet types) {
  const unsigned floats = types & kFloats;
  if (!std::has_single_bit(floats)) return std::nullopt;
  return static_cast<DType>(std::countr_zero(floats));
}

constexpr DType component_of(DType dtype) {
  if (dtype == DType::c128) return DType::f64;
  if (dtype == DType::c64) return DType::f32;
  return dtype == DType::c32 ? DType::f16 : dtype;
}

// The flag for a PTX float type such as bf16x2. 0 for any other word.
constexpr TypeSet float_type(std::string_view word) {
  if (word.ends_with("x2") || word.ends_with("x4")) word.remove_suffix(2);
  if (word == "f32" || word == "tf32") return kF32;
  if (word == "f64") return kF64;
  if (word == "f16") return kF16;
  if (word == "bf16") return kBf16;
  if (word == "e4m3") return type_bit(DType::e4m3);
  return word == "e5m2" ? type_bit(DType::e5m2) : 0;
}

}  // namespace nanwatch::outputs
