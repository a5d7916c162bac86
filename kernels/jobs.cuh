// Which regions a block scans: its own, and then the gated ones if it is the last of its launch to finish.
//
// A gated region may depend on an alarm from the same launch, and no block may wait for another. So one
// block takes them all. That is slow, but the host stops gating behind a site that keeps raising the alarm.
#pragma once

#include "kernels/publish.cuh"

namespace nanwatch::kernels {

// In shared memory, so that one copy of the scan serves regions from parameters and from host memory.
struct Job {
  Region region;
  Axis axes[SmallBatch::kAxes];
  uint32_t next_gated;
  uint32_t gated_left;
  GraphMode mode;
  bool exists;
};

// One thread calls each of these.

__device__ __forceinline__ GraphMode mode_of(const Context& context) {
  if (context.graph == 0) return GraphMode::publish;
  const uint32_t mode = pointer_to<volatile TicketState>(context.graph)->stamped_mode ^ context.stamp;
  return mode <= static_cast<uint32_t>(GraphMode::keep_escapes) ? static_cast<GraphMode>(mode)
                                                                : GraphMode::publish;
}

template <typename AnyBatch>
__device__ __forceinline__ void take_own_region(Job& job, const AnyBatch& batch) {
  const Context& context = batch.context;
  job.mode = mode_of(context);
  job.next_gated = context.first_gated;
  job.gated_left = context.gated;
  job.exists = context.regions != 0 && job.mode != GraphMode::off;
  if (!job.exists) return;
  job.region = batch.regions[region_of_block(batch)];
#pragma unroll 1
  for (uint32_t axis = 0; axis < job.region.axes; ++axis)
    job.axes[axis] = batch.axes[job.region.first_axis + axis];
  job.region.first_axis = 0;
  if (job.mode != GraphMode::keep_escapes || job.region.is_at_escape) return;
  job.exists = false;
  ticket_state(job.region).is_kept = false;
}

__device__ __forceinline__ void take_gated_region(Job& job, const Context& context) {
  job.exists = job.gated_left != 0;
  if (!job.exists) return;
  --job.gated_left;
  const GatedRegion& gated = pointer_to<HostState>(context.host_state)->gated[job.next_gated];
  job.region = gated.region;
  job.region.first_block = blockIdx.x;
  job.axes[0] = gated.axes[0];
  job.axes[1] = gated.axes[1];
  job.next_gated = gated.next;
}

// After a region has been finished or left out. Returns whether this block is to scan the gated ones.
template <typename AnyBatch>
__device__ __forceinline__ bool opens_gate(const Job& job, const AnyBatch& batch) {
  const Context& context = batch.context;
  if (context.graph != 0 && job.mode != GraphMode::keep_escapes) return false;
  if (context.regions != 0 && !is_last(ticket_state(batch.regions[0]).regions_done, context.regions))
    return false;
  if (context.graph != 0) return pointer_to<volatile TicketState>(context.graph)->has_news;
  if (pointer_to<volatile DeviceState>(context.device_state)->alarm >= context.gate) return true;
  store_record(context, take_position(context), context.gated_identity | kSkippedFlag, context.gated, {});
  return false;
}

}  // namespace nanwatch::kernels
