// The scan kernels. docs/scan.md describes how they work.
//
// They run inside other people's jobs, so they never wait for another block, allocate, use local memory or
// read outside a region. They must also keep to the instructions of the targets in kernels/CMakeLists.txt.
#include "kernels/copies.cuh"
#include "kernels/fast.cuh"
#include "kernels/jobs.cuh"

namespace nanwatch::kernels {
namespace {

// The whole tiles of a dense region, which start at its first whole chunk. Other regions have none.
struct Tiles {
  uint64_t first_chunk = 0;
  uint64_t chunks = 0;
  uint64_t address = 0;
};

__device__ __forceinline__ Tiles tiles_of(const Region& region) {
  if (region.chunks < kTileChunks || region.axes != 0 || !region.contiguous) return {};
  const uint64_t begin = (region.address + kChunkBytes - 1) / kChunkBytes * kChunkBytes;
  const uint64_t end = region.address + region.row_length * region.step;
  return {begin != region.address, (end - begin) / kTileBytes * kTileChunks, begin};
}

// Chunks that a thread takes one at a time: `next`, then every `step`th before `end`.
struct Singles {
  uint64_t next;
  uint64_t step;
  uint64_t end;
  uint64_t skipped;  // added from Tiles::first_chunk on, to jump over the tiles
};

__device__ __forceinline__ void add_region(Totals& totals, const Context& context, const Job& job,
                                           const Team& team) {
  const Region& region = job.region;
  const Format format = kFormats[static_cast<int>(region.dtype)];
  const Tiles tiles = tiles_of(region);
  TileCursor cursor{tiles.address + uint64_t{team.warp()} * kTileBytes + team.lane() * kChunkBytes,
                    uint64_t{team.warps()} * kTileBytes, tiles.address + tiles.chunks * kChunkBytes};

  // First what lies outside the tiles, then in turn a stretch of clean tiles and the tile that ended it.
  Singles singles{team.thread, team.threads, region.chunks - tiles.chunks, tiles.chunks};
  while (true) {
#pragma unroll 1
    for (; singles.next < singles.end; singles.next += singles.step) {
      const uint64_t index = singles.next + (singles.next < tiles.first_chunk ? 0 : singles.skipped);
      const Chunk chunk = load_chunk(job, region, index, format);
      if (chunk.elements == elements_per_chunk(format) &&
          add_if_clean(totals, chunk.words, context, format)) {
        continue;
      }
      add_exactly(totals, chunk, recall(context, region, index), context, region, format);
    }
    if (cursor.address >= cursor.end) return;
    with_summary(format, [&](auto summary) { add_clean_tiles(totals, cursor, summary, context, format); });
    if (cursor.address >= cursor.end) return;
    const uint64_t first = tiles.first_chunk + (cursor.address - tiles.address) / kChunkBytes;
    singles = {first, kWarpThreads, first + kTileChunks, 0};
    cursor.address += cursor.step;
  }
}

__device__ __forceinline__ uint64_t numel_of(const Job& job) {
  uint64_t numel = job.region.row_length;
#pragma unroll 1
  for (uint32_t axis = 0; axis < job.region.axes; ++axis) numel *= job.axes[axis].size;
  return numel;
}

// Returns true to the one thread that has finished the region.
__device__ __forceinline__ bool scan_region(const Context& context, const Job& job) {
  const Region& region = job.region;
  const Team team(region);
  if (team.idle()) return false;
  Totals totals{};
  if (is_revoked(context, region, team)) {
    totals.words[Totals::kRevoked] = 1;
  } else {
    add_region(totals, context, job, team);
    reduce_block(totals, team);
  }
  if (threadIdx.x != 0 || !reduce_region(totals, ticket_state(region), region)) return false;
  publish(context, region, job.mode, numel_of(job), totals);
  return true;
}

template <typename AnyBatch>
__device__ __forceinline__ void scan(const AnyBatch& batch) {
  __shared__ Job job;
  const Context& context = batch.context;
  if (threadIdx.x == 0) take_own_region(job, batch);
  __syncthreads();
#pragma unroll 1
  for (bool is_own = true;; is_own = false) {
    const bool has_finished =
        job.exists ? scan_region(context, job) : context.regions == 0 || blockIdx.x == job.region.first_block;
    if (context.gated == 0) return;
    __syncthreads();
    if (threadIdx.x == 0) {
      if (is_own && !(has_finished && opens_gate(job, batch))) job.gated_left = 0;
      take_gated_region(job, context);
    }
    __syncthreads();
    if (!job.exists) return;
  }
}

template <typename AnyBatch>
__device__ __forceinline__ void look_before(const AnyBatch& batch) {
  const Region& region = batch.regions[region_of_block(batch)];
  const Team team(region);
  if (!team.idle()) take_snapshot(batch, region, team);
}

}  // namespace

#define NANWATCH_KERNEL extern "C" __global__ __launch_bounds__(kBlockThreads, kBlocksPerMultiprocessor) void

NANWATCH_KERNEL nanwatch_scan_small(const SmallBatch batch) {
  scan(batch);
}

NANWATCH_KERNEL nanwatch_scan_large(const LargeBatch batch) {
  scan(batch);
}

NANWATCH_KERNEL nanwatch_look_before_small(const SmallBatch batch) {
  look_before(batch);
}

NANWATCH_KERNEL nanwatch_look_before_large(const LargeBatch batch) {
  look_before(batch);
}

extern "C" __global__ void nanwatch_close_replay(const Closing closing) {
  close_replay(closing);
}

extern "C" __global__ void nanwatch_placeholder() {}

extern "C" __global__ void nanwatch_copy(const volatile CopyOrders* orders, uint64_t node) {
  if (orders != nullptr) carry_out_copies(*orders, node);
}

}  // namespace nanwatch::kernels
