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

// Moves a summary of `chunks` into the totals, all but its bounds.
template <typename Summary, uint32_t kCount>
__device__ __forceinline__ void accept(Totals& totals, const Summary& summary, const uint4 (&chunks)[kCount],
                                       const Context& context, const Format& format) {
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
  totals.words[Totals::kZeros] += zeros;
  add_double(totals, Totals::kSum, summary.sum(format));
}

__device__ __forceinline__ bool add_if_clean(Totals& totals, uint4 words, const Context& context,
                                             const Format& format) {
  double low = 0;
  double high = 0;
  const bool clean = with_summary(format, [&](auto summary) {
    summary.add(words, format);
    if (!summary.usable()) return false;
    const uint4 chunks[] = {words};
    accept(totals, summary, chunks, context, format);
    low = summary.low(format);
    high = summary.high(format);
    return true;
  });
  if (clean) add_bounds(totals, low, high);
  return clean;
}

// A thread's place in the tiles of a dense region. Its chunks in a tile are a warp's width apart.
struct TileCursor {
  static constexpr uint32_t kChunkStep = kWarpThreads * kChunkBytes;
  uint64_t address;  // of its first chunk in the current tile
  uint64_t step;     // to the warp's next tile
  uint64_t end;
};

// Stops at the end, or at the first tile in which this thread meets something that it cannot use.
template <typename Summary>
__device__ __forceinline__ void add_clean_tiles(Totals& totals, TileCursor& cursor, Summary accepted,
                                                const Context& context, const Format& format) {
  const uint64_t start = cursor.address;
#pragma unroll 1
  do {
    Summary summary = accepted;
    summary.restart();
    uint4 chunks[Summary::kLoads];
#pragma unroll 1
    for (uint32_t first = 0; first < kChunksPerThread; first += Summary::kLoads) {
#pragma unroll
      for (uint32_t i = 0; i < Summary::kLoads; ++i) {
        chunks[i] = load<uint4>(cursor.address + (first + i) * TileCursor::kChunkStep);
      }
#pragma unroll
      for (const uint4& words : chunks) summary.add(words, format);
    }
    if (!summary.usable()) break;
    static_assert(Summary::kLoads == kChunksPerThread || !Summary::kMayBeComplex, "accept() rereads them");
    accept(totals, summary, chunks, context, format);
    accepted = summary;
    cursor.address += cursor.step;
  } while (cursor.address < cursor.end);
  if (cursor.address != start) add_bounds(totals, accepted.low(format), accepted.high(format));
}

}  // namespace nanwatch::kernels
