// The reductions that CuPy leaves to CUB by default. Some write records of a value and its position, which
// cannot be scanned, and of which nothing but the last pass's result is ever read as an array.
#pragma once

#include "adapters/cupy/declaration.h"
#include "engine/engine.h"

namespace nanwatch::cupy {

// How many rows a launch of the form cub_rows reduces. 0 if its PTX does not tell.
uint64_t rows_in(const DeclaredKernel& kernel, const KernelLaunch& launch);

// For a kernel that is_cub(). Two passes are judged as one piece of work, at the second.
void describe_cub_blocks(const DeclaredKernel& kernel, const KernelLaunch& launch, WorkScope& scope);

// A pass of argmax or argmin, from the kernels that come with CuPy. The PTX of the others tells enough.
bool is_precompiled_search(const KernelLaunch& launch);
void describe_precompiled_search(const KernelLaunch& launch, Work& work);

}  // namespace nanwatch::cupy
