// The threads that work on one region, and how they come to one answer.
#pragma once

#include "kernels/format.cuh"

namespace nanwatch::kernels {

// A tiny region takes part of one warp, which needs no barrier. Any other takes whole blocks.
struct Team {
  uint32_t block_threads;
  uint32_t lanes;  // of each warp
  uint32_t lane_mask;
  uint32_t thread;  // among all of the region's
  uint32_t threads;

  __device__ __forceinline__ explicit Team(const Region& region) {
    block_threads = region.threads > kWarpThreads ? blockDim.x : region.threads;
    lanes = min(block_threads, kWarpThreads);
    lane_mask = ~0u >> (kWarpThreads - lanes);
    thread = (blockIdx.x - region.first_block) * block_threads + threadIdx.x;
    threads = region.blocks * block_threads;
  }

  __device__ __forceinline__ bool idle() const { return threadIdx.x >= block_threads; }
  __device__ __forceinline__ bool several_warps() const { return block_threads > kWarpThreads; }
  __device__ __forceinline__ uint32_t lane() const { return thread % kWarpThreads; }
  __device__ __forceinline__ uint32_t warp() const { return thread / kWarpThreads; }
  __device__ __forceinline__ uint32_t warps() const { return (threads + kWarpThreads - 1) / kWarpThreads; }
};

template <typename T>
__device__ __forceinline__ T* pointer_to(uint64_t address) {
  return reinterpret_cast<T*>(address);
}

__device__ __forceinline__ TicketState& ticket_state(const Region& region) {
  return *pointer_to<TicketState>(region.state);
}

template <typename AnyBatch>
__device__ __forceinline__ uint32_t region_of_block(const AnyBatch& batch) {
  uint32_t first = 0;
  uint32_t end = batch.context.regions;
  while (end - first > 1) {
    const uint32_t middle = (first + end) / 2;
    if (batch.regions[middle].first_block <= blockIdx.x) {
      first = middle;
    } else {
      end = middle;
    }
  }
  return first;
}

// One thread asks for its block, because the read crosses the bus.
__device__ __forceinline__ bool is_revoked(const Context& context, const Region& region, const Team& team) {
  if (!context.revocable) return false;
  const volatile HostState* host = pointer_to<HostState>(context.host_state);
  const volatile DeviceState* device = pointer_to<DeviceState>(context.device_state);
  const bool revoked = threadIdx.x == 0 && ((context.is_in_graph && device->graphs_are_off != 0) ||
                                            host->permits[region.ticket] != region.generation);
  return team.several_warps() ? __syncthreads_or(revoked) : __any_sync(team.lane_mask, revoked);
}

// Called by one thread for each of `callers`. The last to call sees all that the others wrote before they
// did.
__device__ __forceinline__ bool is_last(uint32_t& count, uint32_t callers) {
  if (callers <= 1) return true;
  __threadfence();
  if (atomicInc(&count, callers - 1) != callers - 1) return false;  // which also wraps the count to zero
  __threadfence();
  return true;
}

__device__ __forceinline__ uint64_t merge_word(uint32_t word, uint64_t a, uint64_t b) {
  if (word < Totals::kMax) return a + b;
  if (word < Totals::kBadSlices) return max(a, b);
  if (word == Totals::kBadSlices) return a | b;
  return bits_of(as_double(a) + as_double(b));
}

// Whether a word can be other than zero for ordinary data.
__device__ __forceinline__ constexpr bool is_everyday(uint32_t word) {
  return word == Totals::kZeros || word == Totals::kMax || word == Totals::kMin || word == Totals::kSum;
}

template <bool kEveryday>
__device__ __forceinline__ void reduce_words(Totals& totals, uint32_t lanes, uint32_t lane_mask) {
#pragma unroll 1
  for (uint32_t distance = lanes / 2; distance != 0; distance /= 2) {
#pragma unroll
    for (uint32_t word = 0; word < Totals::kWords; ++word) {
      if (is_everyday(word) != kEveryday) continue;
      const uint64_t other = __shfl_xor_sync(lane_mask, totals.words[word], distance);
      totals.words[word] = merge_word(word, totals.words[word], other);
    }
  }
}

__device__ __forceinline__ uint64_t rare_words(const Totals& totals) {
  uint64_t rare = 0;
#pragma unroll
  for (uint32_t word = 0; word < Totals::kWords; ++word) {
    if (!is_everyday(word)) rare |= totals.words[word];
  }
  return rare;
}

__device__ __forceinline__ void reduce_warp(Totals& totals, const Team& team) {
  const uint64_t rare = rare_words(totals);
  reduce_words<true>(totals, team.lanes, team.lane_mask);
  if (__any_sync(team.lane_mask, rare != 0)) reduce_words<false>(totals, team.lanes, team.lane_mask);
}

// Leaves the block's totals with its first thread.
__device__ __forceinline__ void reduce_block(Totals& totals, const Team& team) {
  reduce_warp(totals, team);
  if (!team.several_warps()) return;
  __shared__ Totals of_warp[kBlockThreads / kWarpThreads];
  if (team.lane() == 0) of_warp[threadIdx.x / kWarpThreads] = totals;
  __syncthreads();
  if (threadIdx.x != 0) return;
#pragma unroll 1
  for (uint32_t warp = 1; warp < team.block_threads / kWarpThreads; ++warp) {
#pragma unroll
    for (uint32_t word = 0; word < Totals::kWords; ++word) {
      totals.words[word] = merge_word(word, totals.words[word], of_warp[warp].words[word]);
    }
  }
}

// Adds a block's totals to the region's. The last block gets them all back, and true.
__device__ __forceinline__ bool reduce_region(Totals& totals, TicketState& state, const Region& region) {
  if (region.blocks == 1) return true;
  auto* shared = reinterpret_cast<unsigned long long*>(state.totals.words);
#pragma unroll
  for (uint32_t word = 0; word < Totals::kWords; ++word) {
    const unsigned long long value = totals.words[word];
    if (value == 0) continue;
    if (word < Totals::kMax) {
      atomicAdd(&shared[word], value);
    } else if (word < Totals::kBadSlices) {
      atomicMax(&shared[word], value);
    } else if (word == Totals::kBadSlices) {
      atomicOr(&shared[word], value);
    } else {
      atomicAdd(reinterpret_cast<double*>(&shared[word]), as_double(value));
    }
  }
  if (!is_last(state.blocks_done, region.blocks)) return false;
#pragma unroll
  for (uint32_t word = 0; word < Totals::kWords; ++word) totals.words[word] = atomicExch(&shared[word], 0);
  return true;
}

}  // namespace nanwatch::kernels
