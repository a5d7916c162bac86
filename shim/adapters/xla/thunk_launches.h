// Pairs the arguments of a thunk's kernel with its buffers.
#pragma once

#include "adapters/xla/ranges.h"

namespace nanwatch::xla {

bool fits_launch(const Thunk& thunk, const KernelLaunch& launch);

// For a launch that fits the run's innermost thunk.
void describe_thunk(Engine& engine, Run& run, const KernelLaunch& launch, WorkScope& scope);

}  // namespace nanwatch::xla
