// Hands a region's result to the host.
#pragma once

#include "kernels/team.cuh"

namespace nanwatch::kernels {

// A graph freezes a launch's parameters, so only the device can count its replays.
__device__ __forceinline__ uint32_t count_run(volatile TicketState& state, const Region& region) {
  const uint32_t runs = state.runs;
  const uint32_t run = state.generation == region.generation ? runs : 0;
  state.generation = region.generation;
  state.runs = run + 1;
  return run;
}

__device__ __forceinline__ void publish(const Context& context, const Region& region, uint64_t numel,
                                        const Totals& totals) {
  DeviceState* device = pointer_to<DeviceState>(context.device_state);
  const uint64_t complex = kFormats[static_cast<int>(region.dtype)].complex ? kComplexFlag : 0;
  const Record record{uint64_t{region.generation} << 32 | complex | region.ticket,
                      count_run(ticket_state(context, region), region), numel, totals};
  const uint64_t position = atomicAdd(reinterpret_cast<unsigned long long*>(&device->next_position), 1);

  volatile HostState* host = pointer_to<HostState>(context.host_state);
  volatile Record& slot = host->records[position % kRingRecords];
  slot.identity = record.identity;
  slot.run = record.run;
  slot.numel = record.numel;
#pragma unroll
  for (uint32_t word = 0; word < Totals::kWords; ++word) slot.totals.words[word] = totals.words[word];
  slot.checksum = checksum_of(record, position);
  const uint64_t group = position / kGroupRecords;
  host->groups[group % kRingGroups] = group + 1;

  __threadfence_system();
  host->sequences[position % kRingRecords] = position + 1;
}

}  // namespace nanwatch::kernels
