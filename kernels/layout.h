// What the host and the scan kernels exchange: launch parameters, device state and the result ring.
#pragma once

#include <cstdint>

#include "kernels/dtype.h"
#include "kernels/sightings.h"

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

// Captured scans keep their tickets, so theirs come after these, in pages that are allocated at need.
inline constexpr uint32_t kTickets = 16384;
inline constexpr uint32_t kPageTickets = 4096;
inline constexpr uint32_t kAllTickets = 1 << 19;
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
  uint64_t state;  // its ticket's TicketState*
  uint32_t ticket;
  uint32_t generation;  // of the ticket
  uint32_t first_block;
  uint32_t slice_length;  // in elements; 0 if Totals::kBadSlices is not wanted
  uint32_t directory;     // offsets into the snapshot arena, in bytes
  uint32_t pool;
  uint16_t pool_slots;
  uint16_t blocks;
  uint16_t threads;    // a power of two; above a warp's worth, the whole block works
  uint8_t first_axis;  // the axes along which rows repeat, in Batch::axes
  uint8_t axes;
  DType dtype;
  bool contiguous;   // a row's elements touch and are aligned, so that whole chunks can be loaded
  Sightings alarms;  // those that raise the alarm
  bool is_at_escape;
};

struct Axis {
  uint64_t size;
  uint64_t step;  // in bytes
};

// What the scans of a graph do at its next replay.
enum class GraphMode : uint8_t {
  publish,       // as any other scan
  off,           // nothing
  keep,          // a finite result stays on the device, until the replay is closed
  keep_escapes,  // the same, and only those at a point of escape read anything
};

// A mode is stored with some bits of its head's generation, so that the next graph does not inherit it.
NANWATCH_SHARED uint8_t stamp_of(uint32_t generation) {
  return static_cast<uint8_t>(generation >> 1 << 2);
}

struct Context {
  uint64_t device_state;    // DeviceState*
  uint64_t host_state;      // HostState*, as the device addresses it
  uint64_t arena;           // null unless this is one of a snapshot's two looks
  uint64_t graph;           // the TicketState* of its graph's head, or null
  uint64_t launch;          // its number, which an alarm is raised to
  uint64_t gate;            // the gated regions are scanned if the alarm has reached this
  uint64_t gated_identity;  // of the first of them
  uint32_t first_gated;     // in HostState::gated
  uint32_t gated;           // how many
  uint32_t regions;
  bool revocable;
  bool measure_smallest;
  bool is_in_graph;
  uint8_t stamp;  // of its head
};

// A region that is scanned only after an alarm. It waits in host memory, and so costs its launch nothing.
struct GatedRegion {
  static constexpr uint32_t kAxes = 2;
  Region region;
  Axis axes[kAxes];
  uint64_t next;  // as Context::first_gated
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
using LargeBatch = Batch<40, 28>;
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

// All that there is to say of finite values of ordinary size.
struct Brief {
  uint64_t numel;
  uint64_t zeros;
  uint64_t max;  // these three are as in Totals
  uint64_t min;
  uint64_t sum;
};

// Each scan leaves `totals` and the three counts after it at zero for the next.
struct TicketState {
  Totals totals;
  uint32_t blocks_done;
  uint32_t slots_taken;
  uint32_t regions_done;  // of a launch that has gated regions, and this ticket first
  uint32_t generation;
  uint32_t runs;

  // For a graph's head, which is a ticket with no scan.
  uint8_t stamped_mode;
  bool has_news;  // a scan of this replay has seen what the last did not, or a NaN or +Inf

  // For a scan in a graph.
  Sightings last_seen;
  bool is_kept;  // in this replay
  uint64_t identity;
  Brief kept;
  double followed;  // the last magnitude that was news
};

struct DeviceState {
  TicketState tickets[kTickets + kPageTickets];
  uint64_t next_position;
  uint64_t alarm;          // the latest launch that has raised it
  uint8_t graphs_are_off;  // scans in graphs then read nothing, as if they were revoked
};

// The parameters of the kernel that follows a replay whose results were kept.
struct Closing {
  static constexpr uint32_t kMostRuns = 32;
  struct Run {
    uint64_t states;  // TicketState*
    uint64_t tickets;
  };
  Context context;
  uint64_t identity;  // of the head
  uint32_t run;       // the replay's number
  uint32_t runs;
  bool publishes_all;  // even with no news
  Run of_tickets[kMostRuns];
};

// What a snapshot knows of one tile.
struct alignas(16) TileNote {
  enum Kind : uint64_t { kClean, kRepeated, kCopied, kNoRoom };
  Kind kind;
  uint64_t value;  // the eight bytes that repeat, or the pool slot that holds the copy
};

// A record's identity is its generation << 32, these flags and its ticket.
inline constexpr uint64_t kComplexFlag = uint64_t{1} << 31;
inline constexpr uint64_t kFullFlag = uint64_t{1} << 30;     // its totals are in HostState::totals
inline constexpr uint64_t kSkippedFlag = uint64_t{1} << 29;  // its `run` counts the gated regions that were
inline constexpr uint64_t kKeptFlag = uint64_t{1} << 28;     // it belongs to the replay that is closed next
inline constexpr uint64_t kClosingFlag = uint64_t{1} << 27;
static_assert(kAllTickets <= kClosingFlag);

// One cache line. Its stores may arrive in any order, so it counts only once its checksum fits.
struct alignas(64) Record {
  uint64_t identity;
  uint64_t lap_and_run;  // lap_of(position) << 32 | run
  Brief brief;           // with kFullFlag, `sum` is the checksum of its totals
  uint64_t checksum;
};

NANWATCH_SHARED uint64_t lap_of(uint64_t position) {
  return position / kRingRecords + 1;
}

NANWATCH_SHARED uint64_t mixed(uint64_t sum, uint64_t word) {
  constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
  return (sum ^ (sum >> 32) ^ word) * kOddMultiplier;
}

// These cover the position too, so that neither a later record nor a mix of two can pass for the one
// expected.
NANWATCH_SHARED uint64_t checksum_of(const Record& record, uint64_t position) {
  const Brief& brief = record.brief;
  uint64_t sum = mixed(mixed(position, record.identity), record.lap_and_run);
  sum = mixed(mixed(sum, brief.numel), brief.zeros);
  return mixed(mixed(mixed(sum, brief.max), brief.min), brief.sum);
}

NANWATCH_SHARED uint64_t checksum_of(const Totals& totals, uint64_t position) {
  uint64_t sum = position;
  for (const uint64_t word : totals.words) sum = mixed(sum, word);
  return sum;
}

// Mapped host memory. The device uses plain loads and stores here: its atomics are not atomic to the host.
struct HostState {
  Record records[kRingRecords];
  uint64_t groups[kRingGroups];  // position / kGroupRecords + 1: spares the host a search of the ring
  Totals totals[kRingRecords];

  // The host writes these.
  uint32_t permits[kAllTickets];  // the generation whose revocable scans may read memory
  GatedRegion gated[kTickets];
};

}  // namespace nanwatch::kernels
