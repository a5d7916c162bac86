// One launch of a kernel that CuPy has generated. Each array comes with its sizes and strides.
#pragma once

#include "adapters/cupy/declaration.h"
#include "engine/engine.h"

namespace nanwatch::cupy {

void describe_arrays(const DeclaredKernel& kernel, const KernelLaunch& launch, WorkScope& scope);

}  // namespace nanwatch::cupy
