#include "scan/plan.h"

#include <algorithm>
#include <bit>

namespace nanwatch {
namespace {

using kernels::kChunkBytes;
using kernels::Region;

uint64_t divide_up(uint64_t dividend, uint64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

// How far into a chunk a row can start.
uint64_t largest_lead(const View& view) {
  const uint64_t element_bytes = info(view.dtype).bytes;
  for (int axis = 1; axis < view.rank; ++axis) {
    if (view.strides[axis] * element_bytes % kChunkBytes != 0) return kChunkBytes - element_bytes;
  }
  return view.address % kChunkBytes;
}

Region cut_into_chunks(const View& view) {
  const uint64_t element_bytes = info(view.dtype).bytes;
  Region region{};
  region.address = view.address;
  region.dtype = view.dtype;
  region.row_length = view.sizes[0];
  region.step = view.strides[0] * element_bytes;
  region.contiguous = view.strides[0] == 1 && (view.address & (element_bytes - 1)) == 0;
  const uint64_t lead = region.contiguous ? largest_lead(view) : 0;
  region.row_chunks = divide_up(lead + region.row_length * element_bytes, kChunkBytes);
  region.chunks = region.row_chunks;
  for (int axis = 1; axis < view.rank; ++axis) region.chunks *= view.sizes[axis];
  return region;
}

kernels::Axis axis_of(const View& view, int axis) {
  return {view.sizes[axis], view.strides[axis] * info(view.dtype).bytes};
}

// Every thread pays for the final reduction, so beyond one warp each gets a tile's share of chunks or more.
void assign_threads(Region& region, uint32_t most_blocks) {
  const uint64_t threads = std::max(std::min<uint64_t>(region.chunks, kernels::kWarpThreads),
                                    divide_up(region.chunks, kernels::kChunksPerThread));
  region.threads = std::bit_ceil(std::min<uint64_t>(threads, kernels::kBlockThreads));
  region.blocks = std::clamp<uint64_t>(divide_up(threads, kernels::kBlockThreads), 1, most_blocks);
}

}  // namespace

uint64_t tile_count(const View& view) {
  return divide_up(cut_into_chunks(view).chunks, kernels::kTileChunks);
}

kernels::GatedRegion gated_region(const View& view) {
  kernels::GatedRegion gated{cut_into_chunks(view)};
  gated.region.axes = view.rank - 1;
  for (int axis = 1; axis < view.rank; ++axis) gated.axes[axis - 1] = axis_of(view, axis);
  assign_threads(gated.region, 1);
  return gated;
}

LaunchPlan::LaunchPlan(const kernels::Context& context, uint32_t most_blocks_per_region)
    : most_blocks_per_region_(std::clamp<uint32_t>(most_blocks_per_region, 1, UINT16_MAX)) {
  batch_.context = context;
  batch_.context.regions = 0;
}

Region* LaunchPlan::add(const View& view) {
  const uint32_t axes = view.rank - 1;
  if (regions() == kernels::LargeBatch::kRegions || axes_ + axes > kernels::LargeBatch::kAxes) return nullptr;

  Region& region = batch_.regions[batch_.context.regions++];
  region = cut_into_chunks(view);
  region.first_axis = axes_;
  region.axes = axes;
  for (int axis = 1; axis < view.rank; ++axis) batch_.axes[axes_++] = axis_of(view, axis);
  assign_threads(region, most_blocks_per_region_);
  region.first_block = blocks_;
  blocks_ += region.blocks;
  block_threads_ = std::max<uint32_t>(block_threads_, region.threads);
  return &region;
}

void LaunchPlan::gate(uint32_t first, uint32_t count, uint64_t identity, uint64_t alarm) {
  batch_.context.first_gated = first;
  batch_.context.gated = count;
  batch_.context.gated_identity = identity;
  batch_.context.gate = alarm;
  block_threads_ = kernels::kBlockThreads;
}

bool LaunchPlan::is_small() const {
  return regions() <= kernels::SmallBatch::kRegions && axes_ <= kernels::SmallBatch::kAxes;
}

kernels::SmallBatch LaunchPlan::small_batch() const {
  kernels::SmallBatch small{batch_.context};
  std::copy_n(batch_.regions, regions(), small.regions);
  std::copy_n(batch_.axes, axes_, small.axes);
  return small;
}

}  // namespace nanwatch
