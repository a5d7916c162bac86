// Turns views into the parameters and the shape of a launch.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/layout.h"
#include "memory/view.h"

namespace nanwatch {

// The tiles that a snapshot of a view has.
uint64_t tile_count(const View& view);

// For one block, and for the caller to complete. The view's rank is at most 1 + GatedRegion::kAxes.
kernels::GatedRegion gated_region(const View& view);

// Collects regions until one launch can take no more.
class LaunchPlan {
 public:
  LaunchPlan(const kernels::Context& context, uint32_t most_blocks_per_region);

  // The view's region, for the caller to complete with its ticket and scratch. Null if the launch is full.
  kernels::Region* add(const View& view);

  // Has the gated regions follow.
  void gate(uint32_t first, uint32_t count, uint64_t identity, uint64_t alarm);

  uint32_t regions() const { return batch_.context.regions; }
  uint32_t blocks() const { return std::max(blocks_, 1u); }
  uint32_t block_threads() const { return block_threads_; }

  bool is_small() const;
  kernels::SmallBatch small_batch() const;
  kernels::LargeBatch& large_batch() { return batch_; }

 private:
  kernels::LargeBatch batch_;  // filled only as far as it is used
  uint32_t most_blocks_per_region_;
  uint32_t axes_ = 0;
  uint32_t blocks_ = 0;
  uint32_t block_threads_ = 1;
};

}  // namespace nanwatch
