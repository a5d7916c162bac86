// What the host and the scan kernels exchange: launch parameters, device state and the result ring.
#pragma once

#include <cstdint>

#include "kernels/dtype.h"

#ifdef __CUDACC__
#define NANWATCH_SHARED __host__ __device__ __forceinline__
#else
#define NANWATCH_SHARED inline
#endif

namespace nanwatch::kernels {

// A chunk is what one thread loads at once. A tile is the run of chunks that one warp takes at a time.
inline constexpr uint32_t kChunkBytes = 16;
inline constexpr uint32_t kWarpThreads = 32;
inline constexpr uint32_t kChunksPerThread = 8;
inline constexpr uint32_t kTileChunks = kWarpThreads * kChunksPerThread;
inline constexpr uint32_t kTileBytes = kTileChunks * kChunkBytes;
inline constexpr uint32_t kBlockThreads = 256;
inline constexpr uint32_t kBlocksPerMultiprocessor = 2;

inline constexpr uint32_t kTickets = 16384;
inline constexpr uint32_t kRingRecords = kTickets;
inline constexpr uint32_t kGroupRecords = 64;
inline constexpr uint32_t kRingGroups = kRingRecords / kGroupRecords;

// One view, as rows of `row_length` elements that lie `step` bytes apart.
struct Region {
  uint64_t address;
  uint64_t row_length;
  uint64_t step;
  uint64_t row_chunks;
  uint64_t chunks;
  uint32_t generation;  // of the ticket
  uint32_t first_block;
  uint32_t slice_length;  // in elements; 0 if Totals::kBadSlices is not wanted
  uint32_t directory;     // offsets into the snapshot arena, in bytes
  uint32_t pool;
  uint16_t pool_slots;
  uint16_t ticket;
  uint16_t blocks;
  uint16_t threads;    // a power of two; above a warp's worth, the whole block works
  uint8_t first_axis;  // the axes along which rows repeat, in Batch::axes
  uint8_t axes;
  DType dtype;
  bool contiguous;  // a row's elements touch and are aligned, so that whole chunks can be loaded
};

struct Axis {
  uint64_t size;
  uint64_t step;  // in bytes
};

struct Context {
  uint64_t device_state;  // DeviceState*
  uint64_t host_state;    // HostState*, as the device addresses it
  uint64_t arena;         // null unless this is one of a snapshot's two looks
  uint32_t regions;
  bool revocable;
  bool measure_smallest;
  bool is_in_graph;
};

template <uint32_t kRegionCapacity, uint32_t kAxisCapacity>
struct Batch {
  static constexpr uint32_t kRegions = kRegionCapacity;
  static constexpr uint32_t kAxes = kAxisCapacity;
  Context context;
  Region regions[kRegions];
  Axis axes[kAxes];
};

// The driver copies all of a launch's parameters, so the common case gets a kernel with few of them.
using SmallBatch = Batch<3, 5>;
using LargeBatch = Batch<48, 32>;
static_assert(sizeof(LargeBatch) <= 4096, "the limit on kernel parameters before CUDA 12.1");

// The statistics of some elements. Every word starts at zero, and merges by one of four operations.
struct Totals {
  enum Word : uint32_t {
    // Integers that are added.
    kZeros,
    kNans,
    kPositiveInfs,
    kNegativeInfs,
    kStale,
    kUndecided,
    // Integers of which the largest is kept. Minima are stored complemented.
    kMax,       // order_key()
    kMin,       // ~order_key()
    kSmallest,  // ~(an f32's bits)
    kFirstBad,  // ~(element number)
    kLastBad,
    kRevoked,
    // Bits that are joined: one for each slice that holds a NaN or an Inf.
    kBadSlices,
    // Doubles that are added. Values from kHuge up are summed apart, times kHugeScale, lest they overflow.
    kSum,
    kHugeSum,
    kWords
  };
  uint64_t words[kWords];
};

inline constexpr double kHuge = 0x1p900;
inline constexpr double kHugeScale = 0x1p-128;
inline constexpr uint64_t kTopBit = uint64_t{1} << 63;

// Turns a double's bits into an integer that sorts as the double does.
NANWATCH_SHARED uint64_t order_key(uint64_t bits) {
  return (bits & kTopBit) != 0 ? ~bits : bits | kTopBit;
}

NANWATCH_SHARED uint64_t bits_of_key(uint64_t key) {
  return (key & kTopBit) != 0 ? key & ~kTopBit : ~key;
}

// Each scan leaves `totals`, `blocks_done` and `slots_taken` at zero for the next.
struct TicketState {
  Totals totals;
  uint32_t blocks_done;
  uint32_t slots_taken;
  uint32_t generation;
  uint32_t runs;
};

struct DeviceState {
  TicketState tickets[kTickets];
  uint64_t next_position;
  uint8_t graphs_are_off;  // scans in graphs then read nothing, as if they were revoked
};

// What a snapshot knows of one tile.
struct alignas(16) TileNote {
  enum Kind : uint64_t { kClean, kRepeated, kCopied, kNoRoom };
  Kind kind;
  uint64_t value;  // the eight bytes that repeat, or the pool slot that holds the copy
};

inline constexpr uint64_t kComplexFlag = uint64_t{1} << 31;

struct Record {
  uint64_t identity;  // generation << 32 | kComplexFlag | ticket
  uint64_t run;
  uint64_t numel;
  Totals totals;
  uint64_t checksum;
};

// Covers the position too, so that neither a later record nor a mix of two can pass for the one expected.
NANWATCH_SHARED uint64_t checksum_of(const Record& record, uint64_t position) {
  constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
  uint64_t sum = position;
  const auto mix = [&sum](uint64_t word) { sum = (sum ^ (sum >> 32) ^ word) * kOddMultiplier; };
  mix(record.identity);
  mix(record.run);
  mix(record.numel);
  for (const uint64_t word : record.totals.words) mix(word);
  return sum;
}

// Mapped host memory. The device uses plain loads and stores here: its atomics are not atomic to the host.
struct HostState {
  uint64_t sequences[kRingRecords];  // position + 1, once that record is whole
  uint64_t groups[kRingGroups];      // position / kGroupRecords + 1: spares the host a search of the ring
  Record records[kRingRecords];
  uint32_t permits[kTickets];  // the generation whose revocable scans may read memory; written by the host
};

}  // namespace nanwatch::kernels
