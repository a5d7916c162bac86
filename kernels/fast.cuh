// The fast path: whole chunks of finite data. What it turns down is left, untouched, for the exact path.
#pragma once

#include <type_traits>

#include "kernels/exact.cuh"
#include "kernels/summaries.cuh"

namespace nanwatch::kernels {

// Twice the magnitude, less one: this drops the sign and makes zero the largest.
__device__ __forceinline__ uint32_t rank_of_f32(uint32_t bits) {
  return bits * 2 - 1;
}

template <uint32_t kCount>
__device__ __forceinline__ void add_smallest(Totals& totals, const uint4 (&chunks)[kCount]) {
  uint32_t rank = ~0u;
#pragma unroll
  for (const uint4& words : chunks) {
    rank = min(rank, min(rank_of_f32(words.x), rank_of_f32(words.y)));
    rank = min(rank, min(rank_of_f32(words.z), rank_of_f32(words.w)));
  }
  if (rank != ~0u) keep_largest(totals, Totals::kSmallest, ~uint64_t{rank / 2 + 1});
}

// What the fast path has accepted and not yet moved into the totals.
struct Tally {
  double sum = 0;
  uint32_t zeros = 0;
  double low = 0;
  double high = 0;

  template <typename Summary>
  __device__ __forceinline__ void take_bounds(const Summary& summary, const Format& format) {
    low = summary.low(format);
    high = summary.high(format);
  }
  __device__ __forceinline__ void move_into(Totals& totals) const {
    totals.words[Totals::kZeros] += zeros;
    add_double(totals, Totals::kSum, sum);
    add_bounds(totals, low, high);
  }
};

// Takes a summary of `chunks`, all but its bounds.
template <typename Summary, uint32_t kCount>
__device__ __forceinline__ void accept(Tally& tally, Totals& totals, const Summary& summary,
                                       const uint4 (&chunks)[kCount], const Context& context,
                                       const Format& format) {
  uint32_t zeros = summary.zeros();
  if constexpr (Summary::kMayBeComplex) {
    if (format.complex) {
      zeros = 0;
#pragma unroll
      for (const uint4& words : chunks) zeros += Summary::complex_zeros(words);
    }
  }
  if constexpr (std::is_same_v<Summary, F32Summary>) {
    if (wants_smallest(context, format)) add_smallest(totals, chunks);
  }
  tally.zeros += zeros;
  tally.sum += summary.sum(format);
}

__device__ __forceinline__ bool add_if_clean(Totals& totals, uint4 words, const Context& context,
                                             const Format& format) {
  Tally tally;
  const bool clean = with_summary(format, [&](auto summary) {
    summary.add(words, format);
    if (!summary.usable()) return false;
    const uint4 chunks[] = {words};
    accept(tally, totals, summary, chunks, context, format);
    tally.take_bounds(summary, format);
    return true;
  });
  if (clean) tally.move_into(totals);
  return clean;
}

// A thread's place in the tiles of a dense region.
struct TileCursor {
  uint64_t address;  // of its first chunk in the current tile
  uint64_t step;     // to the warp's next tile
  uint64_t end;
};

// Stops at the end, or at the first tile in which this thread meets something that it cannot use.
template <typename Summary>
__device__ __forceinline__ void add_clean_tiles(Totals& totals, TileCursor& cursor, Summary accepted,
                                                const Context& context, const Format& format) {
  const uint64_t start = cursor.address;
  Tally tally;
  asm("" : "+l"(cursor.step));  // or the compiler works it out again for every tile
#pragma unroll 1
  do {
    Summary summary = accepted;
    summary.restart();
    uint4 chunks[Summary::kLoads];
#pragma unroll 1
    for (uint32_t first = 0; first < kChunksPerThread; first += Summary::kLoads) {
      load_from_tile(chunks, cursor.address + first * kLaneStep);
#pragma unroll
      for (const uint4& words : chunks) summary.add(words, format);
    }
    if (!summary.usable()) break;
    static_assert(Summary::kLoads == kChunksPerThread || !Summary::kMayBeComplex, "accept() rereads them");
    accept(tally, totals, summary, chunks, context, format);
    accepted = summary;
    cursor.address += cursor.step;
  } while (cursor.address < cursor.end);
  if (cursor.address == start) return;
  tally.take_bounds(accepted, format);
  tally.move_into(totals);
}

}  // namespace nanwatch::kernels
