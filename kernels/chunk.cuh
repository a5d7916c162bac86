// Finds and loads a region's chunks. No byte outside the region's elements is ever read.
#pragma once

#include "kernels/format.cuh"

namespace nanwatch::kernels {

struct Bits {
  uint64_t low;
  uint64_t high;
};

// Up to 16 bytes of consecutive elements of one row, packed from the low end and padded with zeros.
struct Chunk {
  uint4 words;
  uint64_t first_element;
  uint32_t elements;
};

__device__ __forceinline__ Bits join(uint4 words) {
  return {uint64_t{words.y} << 32 | words.x, uint64_t{words.w} << 32 | words.z};
}

__device__ __forceinline__ uint4 split(Bits bits) {
  return make_uint4(bits.low, bits.low >> 32, bits.high, bits.high >> 32);
}

template <typename T>
__device__ __forceinline__ T load(uint64_t address) {
  return __ldg(reinterpret_cast<const T*>(address));
}

// A thread's chunks in a tile lie a warp's width apart, so that each load of the warp is contiguous.
inline constexpr uint32_t kLaneStep = kWarpThreads * kChunkBytes;

// Issues all the loads before any is used. In PTX, so that their offsets are constants.
template <uint32_t kCount, uint32_t kFirst = 0>
__device__ __forceinline__ void load_from_tile(uint4 (&chunks)[kCount], uint64_t address) {
  uint4& words = chunks[kFirst];
  asm volatile("ld.global.nc.v4.u32 {%0, %1, %2, %3}, [%4+%5];"
               : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
               : "l"(address), "n"(kFirst * kLaneStep));
  if constexpr (kFirst + 1 < kCount) load_from_tile<kCount, kFirst + 1>(chunks, address);
}

__device__ __forceinline__ uint32_t elements_per_chunk(const Format& format) {
  return kChunkBytes >> format.element_shift;
}

// A contiguous row is cut where addresses are multiples of 16, so its first chunk may lack some elements.
__device__ __forceinline__ uint32_t missing_at_start(const Region& region, uint64_t row,
                                                     const Format& format) {
  return region.contiguous ? static_cast<uint32_t>(row % kChunkBytes) >> format.element_shift : 0;
}

// Loads elements piece by piece, in the widest pieces that their alignment allows.
__device__ __forceinline__ uint4 gather(uint64_t address, uint64_t step, uint32_t elements,
                                        const Format& format) {
  const uint32_t element_bytes = 1u << format.element_shift;
  const uint32_t limits = static_cast<uint32_t>(address) | element_bytes | 8;
  const uint32_t piece_bytes = limits & (0 - limits);
  Bits bits{0, 0};
#pragma unroll 1
  for (uint32_t offset = 0; offset < elements * element_bytes; offset += piece_bytes) {
    const uint64_t source =
        address + (offset >> format.element_shift) * step + (offset & (element_bytes - 1));
    const uint64_t piece = piece_bytes == 4   ? load<uint32_t>(source)
                           : piece_bytes == 2 ? load<uint16_t>(source)
                           : piece_bytes == 8 ? load<unsigned long long>(source)
                                              : load<uint8_t>(source);
    if (offset < 8) {
      bits.low |= piece << (offset * 8);
    } else {
      bits.high |= piece << (offset * 8 - 64);
    }
  }
  return split(bits);
}

// `first_element` counts from the start of the row. The last chunk of a row may turn out to be empty.
__device__ __forceinline__ Chunk load_from_row(const Region& region, uint64_t row, uint64_t index,
                                               const Format& format) {
  const uint32_t capacity = elements_per_chunk(format);
  const uint64_t limit = (index + 1) * capacity - missing_at_start(region, row, format);
  const uint64_t end = min(limit, region.row_length);
  Chunk chunk;
  chunk.first_element = index == 0 ? 0 : min(limit - capacity, end);
  chunk.elements = end - chunk.first_element;
  const uint64_t address = row + chunk.first_element * region.step;
  chunk.words = region.contiguous && chunk.elements == capacity
                    ? load<uint4>(address)
                    : gather(address, region.step, chunk.elements, format);
  return chunk;
}

template <typename AnyBatch>
__device__ __forceinline__ Chunk load_chunk(const AnyBatch& batch, const Region& region, uint64_t index,
                                            const Format& format) {
  const uint64_t row_number = region.axes == 0 ? 0 : index / region.row_chunks;
  uint64_t row = region.address;
  uint64_t rest = row_number;
#pragma unroll 1
  for (uint32_t i = 0; i < region.axes; ++i) {
    const Axis axis = batch.axes[region.first_axis + i];
    const uint64_t outer = i + 1 == region.axes ? 0 : rest / axis.size;
    row += (rest - outer * axis.size) * axis.step;
    rest = outer;
  }
  Chunk chunk = load_from_row(region, row, index - row_number * region.row_chunks, format);
  chunk.first_element += row_number * region.row_length;
  return chunk;
}

}  // namespace nanwatch::kernels
