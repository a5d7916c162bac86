// The general path: one element at a time, for any dtype and any value.
#pragma once

#include "kernels/snapshot.cuh"

namespace nanwatch::kernels {

__device__ __forceinline__ void keep_largest(Totals& totals, Totals::Word word, uint64_t value) {
  totals.words[word] = max(totals.words[word], value);
}

__device__ __forceinline__ void add_double(Totals& totals, Totals::Word word, double value) {
  totals.words[word] = bits_of(as_double(totals.words[word]) + value);
}

__device__ __forceinline__ void add_bounds(Totals& totals, double low, double high) {
  keep_largest(totals, Totals::kMin, ~order_key(bits_of(low)));
  keep_largest(totals, Totals::kMax, order_key(bits_of(high)));
}

__device__ __forceinline__ bool wants_smallest(const Context& context, const Format& format) {
  return context.measure_smallest && format.family == Family::f32 && !format.complex;
}

// A run of equal elements, in the low bits of `bits`.
struct Run {
  Bits bits;
  uint64_t first_element;
  uint32_t length;
};

// A sliced region has under 2^32 elements, which keeps the division cheap.
__device__ __forceinline__ uint64_t slices_of(const Run& run, uint32_t slice_length) {
  const auto start = static_cast<uint32_t>(run.first_element);
  const uint32_t first = start / slice_length;
  const uint32_t last = (start + run.length - 1) / slice_length;
  return (uint64_t{2} << last) - (uint64_t{1} << first);
}

__device__ __forceinline__ void add_run(Totals& totals, const Run& run, TileNote::Kind earlier,
                                        bool unchanged, const Context& context, const Region& region,
                                        const Format& format) {
  // A real element serves as its own second part.
  const Part real = classify(run.bits.low, format);
  Part imaginary = real;
  if (format.complex) {
    imaginary = classify(format.part_bits == 64 ? run.bits.high : run.bits.low >> format.part_bits, format);
  }

  const bool nan = real.nan || imaginary.nan;
  const bool infinite = real.infinite || imaginary.infinite;
  if (nan || infinite) {
    if (earlier != TileNote::kClean) {
      const bool undecided = earlier == TileNote::kNoRoom;
      totals.words[Totals::kUndecided] += undecided ? run.length : 0;
      totals.words[Totals::kStale] += !undecided && unchanged ? run.length : 0;
      if (undecided || unchanged) return;
    }
    const bool negative = real.infinite ? real.negative : imaginary.negative;
    totals.words[Totals::kNans] += nan ? run.length : 0;
    totals.words[Totals::kPositiveInfs] += infinite && !negative ? run.length : 0;
    totals.words[Totals::kNegativeInfs] += infinite && negative ? run.length : 0;
    keep_largest(totals, Totals::kFirstBad, ~run.first_element);
    keep_largest(totals, Totals::kLastBad, run.first_element + run.length - 1);
    if (region.slice_length != 0) totals.words[Totals::kBadSlices] |= slices_of(run, region.slice_length);
  } else if ((real.magnitude | imaginary.magnitude) == 0) {
    totals.words[Totals::kZeros] += run.length;
  } else if (wants_smallest(context, format)) {
    keep_largest(totals, Totals::kSmallest, ~real.magnitude);
  }

#pragma unroll 1
  for (int i = format.complex ? 1 : 0; i >= 0; --i) {
    const Part part = i == 0 ? real : imaginary;
    if (part.nan) continue;
    const double value = value_of(part, format);
    add_bounds(totals, value, value);
    if (fabs(value) < kHuge) {
      add_double(totals, Totals::kSum, value * run.length);
    } else {
      add_double(totals, Totals::kHugeSum, value * kHugeScale * run.length);
    }
  }
}

// These three are for elements of 8 to 128 bits.
__device__ __forceinline__ Bits drop_element(Bits bits, uint32_t element_bits) {
  if (element_bits >= 64) return {bits.high, 0};
  return {bits.low >> element_bits | bits.high << (64 - element_bits), bits.high >> element_bits};
}

__device__ __forceinline__ bool same_element(Bits a, Bits b, uint32_t element_bits) {
  if (element_bits > 64) return a.low == b.low && a.high == b.high;
  return (a.low ^ b.low) << (64 - element_bits) == 0;
}

__device__ __forceinline__ bool repeats_one_element(Bits bits, uint32_t element_bits) {
  return bits.low == bits.high && drop_element(bits, element_bits).low == bits.low;
}

__device__ __forceinline__ void add_exactly(Totals& totals, const Chunk& chunk, const Earlier& earlier,
                                            const Context& context, const Region& region,
                                            const Format& format) {
  const uint32_t element_bits = 8u << format.element_shift;
  Run run{join(chunk.words), chunk.first_element, 1};
  Bits before = join(earlier.words);
  // Masks and fills come in long runs of one value.
  if (repeats_one_element(run.bits, element_bits) && repeats_one_element(before, element_bits)) {
    run.length = chunk.elements;
  }
#pragma unroll 1
  for (uint32_t done = 0; done < chunk.elements; done += run.length) {
    add_run(totals, run, earlier.kind, same_element(run.bits, before, element_bits), context, region, format);
    run.bits = drop_element(run.bits, element_bits);
    before = drop_element(before, element_bits);
    ++run.first_element;
  }
}

}  // namespace nanwatch::kernels
