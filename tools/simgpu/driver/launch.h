#pragma once

#include <cuda.h>

#include <memory>
#include <vector>

#include "driver/graph.h"
#include "driver/module.h"

namespace simgpu {

// A launch with its own copy of the arguments.
struct KernelCall {
  std::shared_ptr<Function> function;
  Launch launch;
  std::vector<std::byte> arguments;
  std::vector<void*> argument_pointers;

  // The pointers in the result stay valid as long as this call does.
  CUDA_KERNEL_NODE_PARAMS describe();
};

Operation kernel_node(const CUDA_KERNEL_NODE_PARAMS& parameters);

}  // namespace simgpu
