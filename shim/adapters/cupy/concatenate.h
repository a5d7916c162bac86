// CuPy joins more than eight arrays with one kernel, which finds them in tables that have just been uploaded.
#pragma once

#include "adapters/cupy/declaration.h"
#include "engine/adapter.h"

namespace nanwatch::cupy {

// Adds those arrays to the inputs of work that has its output.
void add_concatenated(const DeclaredKernel& kernel, const KernelLaunch& launch, Work& work);

}  // namespace nanwatch::cupy
