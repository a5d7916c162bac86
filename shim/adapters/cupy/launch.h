// One launch of a kernel that CuPy has generated. Each array comes with its sizes and strides.
#pragma once

#include "adapters/cupy/declaration.h"
#include "engine/engine.h"

namespace nanwatch::cupy {

// Whether the arguments are laid out as this adapter assumes.
bool has_known_layout(const DeclaredKernel& kernel, const KernelLaunch& launch);

void describe(Engine& engine, const DeclaredKernel& kernel, const KernelLaunch& launch, WorkScope& scope);

}  // namespace nanwatch::cupy
