// Hands a region's result to the host, or keeps it for the end of a graph's replay.
#pragma once

#include "kernels/team.cuh"

namespace nanwatch::kernels {

// Below this, growth is no news.
inline constexpr double kWorthFollowing = 256;

// A graph freezes a launch's parameters, so only the device can count its replays.
__device__ __forceinline__ uint32_t count_run(volatile TicketState& state, const Region& region) {
  const uint32_t runs = state.runs;
  const uint32_t run = state.generation == region.generation ? runs : 0;
  state.generation = region.generation;
  state.runs = run + 1;
  return run;
}

__device__ __forceinline__ uint64_t identity_of(const Region& region) {
  const uint64_t complex = kFormats[static_cast<int>(region.dtype)].complex ? kComplexFlag : 0;
  return uint64_t{region.generation} << 32 | complex | region.ticket;
}

__device__ __forceinline__ Brief brief_of(const Totals& totals, uint64_t numel) {
  const uint64_t* words = totals.words;
  return {numel, words[Totals::kZeros], words[Totals::kMax], words[Totals::kMin], words[Totals::kSum]};
}

__device__ __forceinline__ double magnitude_of(const Brief& brief) {
  if (brief.max == 0) return 0;
  return fmax(as_double(bits_of_key(brief.max)), -as_double(bits_of_key(~brief.min)));
}

__device__ __forceinline__ Sightings sightings_in(const Totals& totals, const Brief& brief) {
  const uint64_t* words = totals.words;
  return (magnitude_of(brief) > kOrdinaryLimit ? kSawLarge : 0) |
         (words[Totals::kNegativeInfs] != 0 ? kSawNegativeInf : 0) |
         ((words[Totals::kNans] | words[Totals::kPositiveInfs]) != 0 ? kSawNanOrPositiveInf : 0);
}

__device__ __forceinline__ uint64_t take_position(const Context& context) {
  DeviceState* device = pointer_to<DeviceState>(context.device_state);
  return atomicAdd(reinterpret_cast<unsigned long long*>(&device->next_position), 1);
}

__device__ __forceinline__ void store_pair(void* address, uint64_t first, uint64_t second) {
  asm volatile("st.volatile.global.v2.u64 [%0], {%1, %2};" ::"l"(address), "l"(first), "l"(second)
               : "memory");
}

__device__ __forceinline__ void store_record(const Context& context, uint64_t position, uint64_t identity,
                                             uint32_t run, const Brief& brief) {
  HostState* host = pointer_to<HostState>(context.host_state);
  const Record record{identity, lap_of(position) << 32 | run, brief};
  Record& slot = host->records[position % kRingRecords];
  store_pair(&slot.identity, record.identity, record.lap_and_run);
  store_pair(&slot.brief.numel, brief.numel, brief.zeros);
  store_pair(&slot.brief.max, brief.max, brief.min);
  store_pair(&slot.brief.sum, brief.sum, checksum_of(record, position));
  const uint64_t group = position / kGroupRecords;
  static_cast<volatile uint64_t&>(host->groups[group % kRingGroups]) = group + 1;
}

__device__ __forceinline__ void publish_in_full(const Context& context, uint64_t identity, uint32_t run,
                                                uint64_t numel, const Totals& totals) {
  const uint64_t position = take_position(context);
  volatile Totals& slot = pointer_to<HostState>(context.host_state)->totals[position % kRingRecords];
#pragma unroll
  for (uint32_t word = 0; word < Totals::kWords; ++word) slot.words[word] = totals.words[word];
  __threadfence_system();
  store_record(context, position, identity | kFullFlag, run, {numel, 0, 0, 0, checksum_of(totals, position)});
  // The record that closes a replay must not overtake this one.
  __threadfence_system();
}

// Makes the replay's head know if the host will want all of its results.
__device__ __forceinline__ void keep(const Context& context, const Region& region, GraphMode mode,
                                     const Brief& brief, Sightings seen, bool is_brief) {
  TicketState& state = ticket_state(region);
  const double magnitude = magnitude_of(brief);
  const double followed = state.identity == identity_of(region) ? state.followed : 0;
  const bool has_grown = mode == GraphMode::keep && (seen & kSawNonFinite) == 0 &&
                         magnitude > fmax(kWorthFollowing, 2 * followed);
  state.followed = has_grown ? magnitude : followed;
  if (has_grown || (seen & ~state.last_seen & kSawNonFinite) != 0 || (seen & kSawNanOrPositiveInf) != 0)
    pointer_to<volatile TicketState>(context.graph)->has_news = true;
  state.last_seen = seen;
  state.is_kept = is_brief;
  state.identity = identity_of(region);
  state.kept = brief;
}

__device__ __forceinline__ void publish(const Context& context, const Region& region, GraphMode mode,
                                        uint64_t numel, const Totals& totals) {
  const Brief brief = brief_of(totals, numel);
  const Sightings seen = sightings_in(totals, brief);
  const bool is_brief = rare_words(totals) == 0;
  uint64_t identity = identity_of(region);
  uint32_t run = 0;
  if (mode == GraphMode::publish) {
    run = count_run(ticket_state(region), region);
  } else {
    keep(context, region, mode, brief, seen, is_brief);
    if (is_brief) return;
    identity |= kKeptFlag;
  }
  if ((seen & region.alarms) != 0) {
    DeviceState* device = pointer_to<DeviceState>(context.device_state);
    atomicMax(reinterpret_cast<unsigned long long*>(&device->alarm), context.launch);
  }
  if (!is_brief) return publish_in_full(context, identity, run, numel, totals);
  store_record(context, take_position(context), identity, run, brief);
}

// One block. Without news, it publishes a single record for the whole replay.
__device__ __forceinline__ void close_replay(const Closing& closing) {
  const Context& context = closing.context;
  volatile TicketState& head = *pointer_to<TicketState>(context.graph);
  if (__syncthreads_or(threadIdx.x == 0 && (closing.publishes_all || head.has_news))) {
#pragma unroll 1
    for (uint32_t run = 0; run < closing.runs; ++run) {
      const TicketState* states = pointer_to<TicketState>(closing.of_tickets[run].states);
#pragma unroll 1
      for (uint32_t ticket = threadIdx.x; ticket < closing.of_tickets[run].tickets; ticket += blockDim.x) {
        const TicketState& state = states[ticket];
        if (state.is_kept)
          store_record(context, take_position(context), state.identity | kKeptFlag, 0, state.kept);
      }
    }
    __threadfence_system();
    __syncthreads();
    if (threadIdx.x == 0) head.has_news = false;
  }
  if (threadIdx.x == 0)
    store_record(context, take_position(context), closing.identity | kClosingFlag, closing.run, {});
}

}  // namespace nanwatch::kernels
