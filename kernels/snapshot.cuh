// Remembers which elements of a region were NaN or Inf before a kernel ran, and with which bits.
#pragma once

#include "kernels/chunk.cuh"
#include "kernels/team.cuh"

namespace nanwatch::kernels {

__device__ __forceinline__ TileNote* directory_of(const Context& context, const Region& region) {
  return pointer_to<TileNote>(context.arena + region.directory);
}

__device__ __forceinline__ uint4* pool_slot(const Context& context, const Region& region, uint64_t slot) {
  return pointer_to<uint4>(context.arena + region.pool + slot * kTileBytes);
}

// One chunk as it was. `words` mean something only if the tile was kRepeated or kCopied.
struct Earlier {
  TileNote::Kind kind;
  uint4 words;
};

__device__ __forceinline__ Earlier recall(const Context& context, const Region& region, uint64_t chunk) {
  if (context.arena == 0) return {TileNote::kClean, {}};
  const TileNote note = directory_of(context, region)[chunk / kTileChunks];
  if (note.kind == TileNote::kClean) return {note.kind, {}};
  if (note.kind == TileNote::kRepeated) return {note.kind, split({note.value, note.value})};
  if (note.kind == TileNote::kCopied && note.value < region.pool_slots) {
    return {note.kind, pool_slot(context, region, note.value)[chunk % kTileChunks]};
  }
  return {TileNote::kNoRoom, {}};
}

// Which kinds of content one thread has met in a tile.
struct Survey {
  uint64_t pattern;
  uint64_t non_finite = 0;
  uint64_t differences = 0;

  __device__ __forceinline__ void add(uint4 words, const Format& format) {
    const Bits bits = join(words);
    non_finite |= non_finite_parts(bits.low, format) | non_finite_parts(bits.high, format);
    differences |= (bits.low ^ pattern) | (bits.high ^ pattern);
  }
};

// All the lanes of a warp call this together, and get the same answer: kCopied if the tile needs a copy.
template <typename AnyBatch>
__device__ __forceinline__ TileNote survey_tile(const AnyBatch& batch, const Region& region, uint64_t tile,
                                                const Team& team, const Format& format) {
  const uint64_t first = tile * kTileChunks;
  const uint64_t begin = region.address - region.address % kChunkBytes + first * kChunkBytes;
  const bool whole = region.axes == 0 && region.contiguous && begin >= region.address &&
                     begin + kTileBytes <= region.address + region.row_length * region.step;
  Survey survey{0};
  if (whole) {
    uint4 words[kChunksPerThread];
    load_from_tile(words, begin + team.lane() * kChunkBytes);
    survey.pattern = __shfl_sync(team.lane_mask, join(words[0]).low, 0);
#pragma unroll
    for (uint32_t i = 0; i < kChunksPerThread; ++i) survey.add(words[i], format);
  } else {
    const uint64_t end = min(first + kTileChunks, region.chunks);
#pragma unroll 1
    for (uint64_t chunk = first + team.lane(); chunk < end; chunk += team.lanes) {
      survey.add(load_chunk(batch, region, chunk, format).words, format);
    }
  }
  if (!__any_sync(team.lane_mask, survey.non_finite != 0)) return {TileNote::kClean, 0};
  if (!__any_sync(team.lane_mask, survey.differences != 0)) return {TileNote::kRepeated, survey.pattern};
  return {TileNote::kCopied, 0};
}

template <typename AnyBatch>
__device__ __forceinline__ TileNote copy_tile(const AnyBatch& batch, const Region& region, uint64_t tile,
                                              const Team& team, const Format& format) {
  const Context& context = batch.context;
  uint32_t slot = 0;
  if (team.lane() == 0) slot = atomicAdd(&ticket_state(region).slots_taken, 1);
  slot = __shfl_sync(team.lane_mask, slot, 0);
  if (slot >= region.pool_slots) return {TileNote::kNoRoom, 0};

  uint4* copy = pool_slot(context, region, slot);
  const uint64_t end = min((tile + 1) * kTileChunks, region.chunks);
#pragma unroll 1
  for (uint64_t chunk = tile * kTileChunks + team.lane(); chunk < end; chunk += team.lanes) {
    copy[chunk % kTileChunks] = load_chunk(batch, region, chunk, format).words;
  }
  return {TileNote::kCopied, slot};
}

template <typename AnyBatch>
__device__ __forceinline__ void take_snapshot(const AnyBatch& batch, const Region& region, const Team& team) {
  const Context& context = batch.context;
  if (!is_revoked(context, region, team)) {
    const Format& format = kFormats[static_cast<int>(region.dtype)];
#pragma unroll 1
    for (uint64_t tile = team.warp(); tile * kTileChunks < region.chunks; tile += team.warps()) {
      TileNote note = survey_tile(batch, region, tile, team, format);
      if (note.kind == TileNote::kCopied) note = copy_tile(batch, region, tile, team, format);
      if (team.lane() == 0) directory_of(context, region)[tile] = note;
    }
  }
  if (team.several_warps()) __syncthreads();
  TicketState& state = ticket_state(region);
  if (threadIdx.x == 0 && is_last(state.blocks_done, region.blocks)) {
    atomicExch(&state.slots_taken, 0);
  }
}

}  // namespace nanwatch::kernels
