// The arithmetic of the fast path, one summary for each Family.
//
// A summary takes whole chunks on trust, with no test on any element. A NaN or an Inf poisons its sum, so
// one test afterwards tells whether it can be used. Between uses, restart() keeps only the bounds.
#pragma once

#include "kernels/chunk.cuh"

namespace nanwatch::kernels {

template <typename Real>
struct RealSummary {
  static constexpr uint32_t kLoads = kChunksPerThread;
  Real least = INFINITY;
  Real most = -INFINITY;
  Real total = 0;
  uint32_t zero_count = 0;

  __device__ __forceinline__ void restart() {
    total = 0;
    zero_count = 0;
  }
  __device__ __forceinline__ void add_value(Real value) {
    least = fmin(least, value);
    most = fmax(most, value);
    total += value;
    zero_count += value == 0;
  }
  __device__ __forceinline__ double low(const Format&) const { return least; }
  __device__ __forceinline__ double high(const Format&) const { return most; }
  __device__ __forceinline__ double sum(const Format&) const { return total; }
  __device__ __forceinline__ uint32_t zeros() const { return zero_count; }
};

struct F64Summary : RealSummary<double> {
  static constexpr bool kMayBeComplex = true;
  __device__ __forceinline__ void add(uint4 words, const Format&) {
    add_value(__hiloint2double(words.y, words.x));
    add_value(__hiloint2double(words.w, words.z));
  }
  __device__ __forceinline__ bool usable() const { return fabs(total) < kHuge; }
  __device__ __forceinline__ static uint32_t complex_zeros(uint4 words) {
    return (words.x | words.z | (words.y | words.w) << 1) == 0;
  }
};

struct F32Summary : RealSummary<float> {
  static constexpr bool kMayBeComplex = true;
  __device__ __forceinline__ void add(uint4 words, const Format&) {
    add_value(__uint_as_float(words.x));
    add_value(__uint_as_float(words.y));
    add_value(__uint_as_float(words.z));
    add_value(__uint_as_float(words.w));
  }
  __device__ __forceinline__ bool usable() const { return fabsf(total) < INFINITY; }
  __device__ __forceinline__ static uint32_t complex_zeros(uint4 words) {
    return ((words.x | words.y) << 1 == 0) + ((words.z | words.w) << 1 == 0);
  }
};

// Two 16-bit values in a word. PTX is written out because the toolkit's headers choose instructions by the
// target, and this code is relabelled for older targets than nvcc knows.
struct F16Pair {
  static constexpr uint32_t kInfinities = 0x7c007c00;
  __device__ __forceinline__ static float2 widen(uint32_t pair) {
    float2 values;
    asm("{.reg .b16 a, b; mov.b32 {a, b}, %2; cvt.f32.f16 %0, a; cvt.f32.f16 %1, b;}"
        : "=f"(values.x), "=f"(values.y)
        : "r"(pair));
    return values;
  }
  __device__ __forceinline__ static void stretch(uint32_t& least, uint32_t& most, uint32_t pair) {
    asm("min.f16x2 %0, %0, %1;" : "+r"(least) : "r"(pair));
    asm("max.f16x2 %0, %0, %1;" : "+r"(most) : "r"(pair));
  }
};

struct Bf16Pair {
  static constexpr uint32_t kInfinities = 0x7f807f80;
  __device__ __forceinline__ static float2 widen(uint32_t pair) {
    float2 values;
    asm("shl.b32 %0, %1, 16;" : "=f"(values.x) : "r"(pair));
    asm("and.b32 %0, %1, 0xffff0000;" : "=f"(values.y) : "r"(pair));
    return values;
  }
  __device__ __forceinline__ static void stretch(uint32_t& least, uint32_t& most, uint32_t pair) {
    asm("min.bf16x2 %0, %0, %1;" : "+r"(least) : "r"(pair));
    asm("max.bf16x2 %0, %0, %1;" : "+r"(most) : "r"(pair));
  }
};

// Packed minima and maxima came with sm_80.
template <typename Pair>
struct PairBounds {
#if __CUDA_ARCH__ >= 800
  uint32_t least = Pair::kInfinities;
  uint32_t most = Pair::kInfinities | 0x80008000;
  __device__ __forceinline__ void add(uint32_t pair, float2) { Pair::stretch(least, most, pair); }
  __device__ __forceinline__ float low() const { return fminf(Pair::widen(least).x, Pair::widen(least).y); }
  __device__ __forceinline__ float high() const { return fmaxf(Pair::widen(most).x, Pair::widen(most).y); }
#else
  float least = INFINITY;
  float most = -INFINITY;
  __device__ __forceinline__ void add(uint32_t, float2 values) {
    least = fminf(least, fminf(values.x, values.y));
    most = fmaxf(most, fmaxf(values.x, values.y));
  }
  __device__ __forceinline__ float low() const { return least; }
  __device__ __forceinline__ float high() const { return most; }
#endif
};

template <typename Pair>
struct PairSummary {
  static constexpr uint32_t kLoads = kChunksPerThread;
  static constexpr bool kMayBeComplex = false;
  // Two f16 counters that start at 1024, where one step of the value is one step of the low bits.
  static constexpr uint32_t kCounterStart = 0x64006400;
  PairBounds<Pair> bounds;
  float total = -0.0f;  // unlike 0, the compiler may leave out its addition
  uint32_t zero_counters = kCounterStart;

  __device__ __forceinline__ void restart() {
    total = -0.0f;
    zero_counters = kCounterStart;
  }
  __device__ __forceinline__ void add_pair(uint32_t pair) {
    const float2 values = Pair::widen(pair);
    bounds.add(pair, values);
    total += values.x + values.y;
    // A bf16 zero has the bits of an f16 zero, so one comparison serves both.
    asm("{.reg .b32 hit; set.eq.f16x2.f16x2 hit, %1, %2; add.f16x2 %0, %0, hit;}"
        : "+r"(zero_counters)
        : "r"(pair), "r"(0));
  }
  __device__ __forceinline__ void add(uint4 words, const Format&) {
    add_pair(words.x);
    add_pair(words.y);
    add_pair(words.z);
    add_pair(words.w);
  }
  __device__ __forceinline__ bool usable() const { return fabsf(total) < INFINITY; }
  __device__ __forceinline__ double low(const Format&) const { return bounds.low(); }
  __device__ __forceinline__ double high(const Format&) const { return bounds.high(); }
  __device__ __forceinline__ double sum(const Format&) const { return total; }
  __device__ __forceinline__ uint32_t zeros() const {
    return (zero_counters + (zero_counters >> 16)) & 0x3ff;
  }
};

using Bf16Summary = PairSummary<Bf16Pair>;

struct F16Summary : PairSummary<F16Pair> {
  static constexpr bool kMayBeComplex = true;
  __device__ __forceinline__ static uint32_t complex_zeros(uint4 words) {
    const auto is_zero = [](uint32_t pair) { return (pair & 0x7fff7fff) == 0; };
    return is_zero(words.x) + is_zero(words.y) + is_zero(words.z) + is_zero(words.w);
  }
};

// Moves each byte's fields to where an f16 has them, which is exact up to a power of two.
struct Fp8Summary : PairSummary<F16Pair> {
  static constexpr uint32_t kLoads = 4;
  uint32_t non_finite = 0;

  __device__ __forceinline__ static double scale(const Format& format) { return format.rebias * 0x1p-1008; }
  // `pair` has its two values in bytes 1 and 3.
  __device__ __forceinline__ void add_bytes(uint32_t pair, const Format& format) {
    add_pair((pair & 0x80008000) | (pair & 0x7f007f00) >> (format.mantissa_bits - 2));
  }
  __device__ __forceinline__ void add_word(uint32_t word, const Format& format) {
    non_finite |= non_finite_parts(word, format);
    add_bytes(word, format);
    add_bytes(word << 8, format);
  }
  __device__ __forceinline__ void add(uint4 words, const Format& format) {
    add_word(words.x, format);
    add_word(words.y, format);
    add_word(words.z, format);
    add_word(words.w, format);
  }
  __device__ __forceinline__ bool usable() const { return non_finite == 0 && PairSummary::usable(); }
  __device__ __forceinline__ double low(const Format& format) const { return bounds.low() * scale(format); }
  __device__ __forceinline__ double high(const Format& format) const { return bounds.high() * scale(format); }
  __device__ __forceinline__ double sum(const Format& format) const { return total * scale(format); }
};

// Calls `function` with a fresh summary for the format.
template <typename Function>
__device__ __forceinline__ auto with_summary(const Format& format, Function function) {
  if (format.family == Family::f32) return function(F32Summary{});
  if (format.family == Family::bf16) return function(Bf16Summary{});
  if (format.family == Family::f16) return function(F16Summary{});
  if (format.family == Family::f64) return function(F64Summary{});
  return function(Fp8Summary{});
}

}  // namespace nanwatch::kernels
