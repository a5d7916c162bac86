// The narrow floating-point formats, as floats.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "kernels/dtype.h"

namespace nanwatch {

// With no branch, so that a loop over it can be vectorised.
inline float widen_half(uint16_t bits) {
  const uint32_t shifted = (bits & 0x7FFFU) << 13;
  const uint32_t finite = std::bit_cast<uint32_t>(std::bit_cast<float>(shifted) * 0x1p112F);
  const uint32_t all_ones = 0U - ((bits & 0x7C00U) == 0x7C00U);
  return std::bit_cast<float>(finite | (all_ones & 0x7F800000U) | (bits & 0x8000U) << 16);
}

inline float widen_bfloat(uint16_t bits) {
  return std::bit_cast<float>(uint32_t{bits} << 16);
}

inline float widen_byte(uint8_t bits, DType dtype) {
  const bool is_fnuz = dtype == DType::e4m3fnuz || dtype == DType::e5m2fnuz;
  const int fraction_bits = dtype == DType::e4m3 || dtype == DType::e4m3fnuz ? 3 : 2;
  const int magnitude = bits & 0x7F;
  const float sign = bits & 0x80 ? -1 : 1;
  if (is_fnuz ? bits == 0x80 : magnitude > (dtype == DType::e4m3 ? 0x7E : 0x7C)) return NAN;
  if (dtype == DType::e5m2 && magnitude == 0x7C) return sign * INFINITY;
  const int bias = (1 << (6 - fraction_bits)) - 1 + is_fnuz;
  const int exponent = magnitude >> fraction_bits;
  const int significand = (magnitude & ((1 << fraction_bits) - 1)) + (exponent > 0 ? 1 << fraction_bits : 0);
  return sign * std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - bias - fraction_bits);
}

}  // namespace nanwatch
