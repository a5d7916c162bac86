// The bit layout of each dtype, as data, so that one copy of the general code serves them all.
#pragma once

#include "kernels/layout.h"

namespace nanwatch::kernels {

// Which fast path a dtype takes.
enum class Family : uint32_t { f64, f32, f16, bf16, fp8 };

// A part is a real element, or one half of a complex one.
struct Format {
  Family family;
  uint32_t part_bits;
  uint32_t element_shift;  // log2 of an element's bytes
  uint32_t mantissa_bits;
  bool complex;
  bool negative_zero_is_nan;
  uint64_t largest_finite;   // magnitudes, as bits
  uint64_t largest_non_nan;  // one more, if the format has an infinity
  double rebias;             // 2^(1023 - bias)
  // For non_finite_parts(), repeated for each part in eight bytes.
  uint64_t special_bits;
  uint64_t special_carry;
  uint64_t signs;
};

enum class Specials { ieee, one_nan, negative_zero };

constexpr Format make_format(DType dtype, Family family, uint32_t part_bits, uint32_t mantissa_bits, int bias,
                             Specials specials) {
  Format format{family, part_bits, 0, mantissa_bits};
  while ((1u << format.element_shift) < info(dtype).bytes) ++format.element_shift;
  format.complex = info(dtype).bytes * 8 > part_bits;
  format.negative_zero_is_nan = specials == Specials::negative_zero;
  format.rebias = 1;
  for (int exponent = bias; exponent < 1023; ++exponent) format.rebias *= 2;

  const uint64_t sign = uint64_t{1} << (part_bits - 1);
  const uint64_t carry = specials == Specials::ieee ? uint64_t{1} << mantissa_bits : 1;
  const uint64_t special = sign - carry;
  format.largest_finite = format.negative_zero_is_nan ? special : special - 1;
  format.largest_non_nan = specials == Specials::ieee ? special : format.largest_finite;
  for (uint32_t shift = 0; shift < 64; shift += part_bits) {
    format.special_bits |= special << shift;
    format.special_carry |= carry << shift;
    format.signs |= sign << shift;
  }
  return format;
}

// In the order of DType.
__constant__ const Format kFormats[] = {
    make_format(DType::f64, Family::f64, 64, 52, 1023, Specials::ieee),
    make_format(DType::f32, Family::f32, 32, 23, 127, Specials::ieee),
    make_format(DType::f16, Family::f16, 16, 10, 15, Specials::ieee),
    make_format(DType::bf16, Family::bf16, 16, 7, 127, Specials::ieee),
    make_format(DType::e4m3, Family::fp8, 8, 3, 7, Specials::one_nan),
    make_format(DType::e5m2, Family::fp8, 8, 2, 15, Specials::ieee),
    make_format(DType::e4m3fnuz, Family::fp8, 8, 3, 8, Specials::negative_zero),
    make_format(DType::e5m2fnuz, Family::fp8, 8, 2, 16, Specials::negative_zero),
    make_format(DType::c128, Family::f64, 64, 52, 1023, Specials::ieee),
    make_format(DType::c64, Family::f32, 32, 23, 127, Specials::ieee),
    make_format(DType::c32, Family::f16, 16, 10, 15, Specials::ieee),
};
static_assert(sizeof(kFormats) / sizeof(Format) == sizeof(kDTypes) / sizeof(DTypeInfo));

// Tests every part in a word at once, and sets the sign bits of those that are NaN or Inf: the addition
// carries into a sign only where all of the special bits are set.
template <typename Word>
__device__ __forceinline__ Word non_finite_parts(Word word, const Format& format) {
  const Word invert = format.negative_zero_is_nan ? ~Word{0} : 0;
  const Word carried = ((word ^ invert) & Word(format.special_bits)) + Word(format.special_carry);
  return carried & (word | ~invert) & Word(format.signs);
}

__device__ __forceinline__ double as_double(uint64_t bits) {
  return __longlong_as_double(static_cast<long long>(bits));
}

__device__ __forceinline__ uint64_t bits_of(double value) {
  return static_cast<uint64_t>(__double_as_longlong(value));
}

struct Part {
  bool nan;
  bool infinite;
  bool negative;
  uint64_t magnitude;
};

// Reads the part in the low bits of a word.
__device__ __forceinline__ Part classify(uint64_t word, const Format& format) {
  const uint64_t sign = uint64_t{1} << (format.part_bits - 1);
  Part part;
  part.negative = (word & sign) != 0;
  part.magnitude = word & (sign - 1);
  part.nan = part.magnitude > format.largest_non_nan ||
             (format.negative_zero_is_nan && part.negative && part.magnitude == 0);
  part.infinite = !part.nan && part.magnitude > format.largest_finite;
  return part;
}

// Exact for every part but a NaN, subnormal ones included.
__device__ __forceinline__ double value_of(const Part& part, const Format& format) {
  const double size =
      part.infinite ? INFINITY : as_double(part.magnitude << (52 - format.mantissa_bits)) * format.rebias;
  return part.negative ? -size : size;
}

}  // namespace nanwatch::kernels
