// Pairs the arguments of a thunk's kernel with its buffers.
#pragma once

#include "adapters/xla/ranges.h"

namespace nanwatch::xla {

bool fits_launch(const Thunk& thunk, const KernelLaunch& launch);

// For a launch that fits the run's innermost thunk.
void describe_thunk(Engine& engine, Run& run, const KernelLaunch& launch, WorkScope& scope);

// For an innermost thunk that the run's OpaqueCalls can follow.
WorkScope& scope_of_opaque_call(Engine& engine, Run& run, const StreamRef& stream);

}  // namespace nanwatch::xla
