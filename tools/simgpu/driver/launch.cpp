#include "driver/launch.h"

#include <cstring>

#include "common/host_kernel.h"
#include "driver/device.h"
#include "driver/settings.h"
#include "driver/stream.h"
#include "driver_api.h"

namespace simgpu {
namespace {

void validate(Function& function, const Launch& launch) {
  const auto& [width, height, depth] = launch.grid;
  const uint64_t blocks = uint64_t{width} * height * depth;
  require_valid(blocks > 0 && width <= kMaxGridWidth && height <= kMaxGridHeight && depth <= kMaxGridHeight);
  require_valid(launch.block[0] <= kMaxThreadsPerBlock && launch.block[1] <= kMaxThreadsPerBlock &&
                launch.block[2] <= kMaxBlockDepth);
  const int threads = launch.block[0] * launch.block[1] * launch.block[2];
  require_valid(threads > 0 && threads <= function.max_threads());
  if (function.entry->is_placeholder) {
    fail(CUDA_ERROR_NO_BINARY_FOR_GPU,
         function.entry->name + " is empty in its PTX; only its machine code suits this SIMGPU_CAPABILITY");
  }
  if (launch.dynamic_shared_bytes > 0) {
    require_valid(launch.dynamic_shared_bytes <= static_cast<uint32_t>(function.max_dynamic_shared_bytes()));
  }
  if (launch.cooperative) {
    const uint64_t resident =
        kMultiprocessors * function.blocks_per_multiprocessor(threads, launch.dynamic_shared_bytes);
    require(blocks <= resident, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
  }
}

void copy_packed_arguments(void** extra, std::vector<std::byte>& arguments) {
  const void* buffer = nullptr;
  const size_t* bytes = nullptr;
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      buffer = extra[1];
    } else {
      require_valid(extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE);
      bytes = static_cast<const size_t*>(extra[1]);
    }
  }
  if (arguments.empty()) return;
  require_valid(buffer && bytes && *bytes >= arguments.size());
  std::memcpy(arguments.data(), buffer, arguments.size());
}

std::vector<std::byte> copy_arguments(const Entry& entry, void** pointers, void** extra) {
  require_valid(!pointers || !extra);
  std::vector<std::byte> arguments(entry.argument_bytes());
  if (extra) {
    copy_packed_arguments(extra, arguments);
    return arguments;
  }
  for (size_t i = 0; i < entry.parameters.size(); ++i) {
    require_valid(pointers && pointers[i]);
    std::memcpy(&arguments[entry.parameters[i].offset], pointers[i], entry.parameters[i].bytes);
  }
  return arguments;
}

CUresult error_for(Outcome::Fault fault) {
  switch (fault) {
    case Outcome::Fault::none:
      return CUDA_SUCCESS;
    case Outcome::Fault::illegal_address:
      return CUDA_ERROR_ILLEGAL_ADDRESS;
    case Outcome::Fault::misaligned_address:
      return CUDA_ERROR_MISALIGNED_ADDRESS;
    case Outcome::Fault::assertion:
      return CUDA_ERROR_ASSERT;
    case Outcome::Fault::deadlock:
      return CUDA_ERROR_LAUNCH_TIMEOUT;
    case Outcome::Fault::unsupported:
      return CUDA_ERROR_NOT_SUPPORTED;
    default:
      return CUDA_ERROR_LAUNCH_FAILED;
  }
}

Outcome run_host_kernel(const KernelCall& call, const DeviceMemory& memory) {
  HostKernelParameter parameter;
  std::memcpy(&parameter, call.arguments.data(), sizeof parameter);
  if (parameter.run(parameter.closure, memory)) return {};
  return {Outcome::Fault::illegal_address, call.function->entry->name + " reached outside accessible memory"};
}

CUresult execute(const KernelCall& call, const DeviceMemory& memory) {
  const Function& function = *call.function;
  Outcome outcome;
  try {
    outcome = function.decoded ? function.decoded->run(call.launch, memory) : run_host_kernel(call, memory);
  } catch (const std::exception& error) {
    outcome = {Outcome::Fault::trap, error.what()};
  }
  if (outcome.fault != Outcome::Fault::none) complain(outcome.message);
  return error_for(outcome.fault);
}

Operation kernel_operation(const std::shared_ptr<Context>& context, const void* handle, const Launch& launch,
                           void** pointers, void** extra) {
  auto call = std::make_shared<KernelCall>(KernelCall{launchable(handle, context), launch});
  validate(*call->function, launch);
  call->arguments = copy_arguments(*call->function->entry, pointers, extra);
  call->launch.arguments = call->arguments;
  Operation operation{.type = CU_GRAPH_NODE_TYPE_KERNEL, .kernel = call};
  if (settings().execute) {
    call->function->code();
    operation.action.run = [call, memory = context->view()] { return execute(*call, memory); };
  }
  return operation;
}

void launch_kernel(CUfunction function, const Launch& launch, CUstream handle, void** pointers,
                   void** extra) {
  const std::shared_ptr<Stream> stream = get_stream(handle);
  // Only a CUkernel takes its context from the stream.
  if (Handles<Function>::find(function))
    require(stream->context == current_context(), CUDA_ERROR_INVALID_HANDLE);
  stream->submit(kernel_operation(stream->context, function, launch, pointers, extra));
  if (settings().launch_blocking && !stream->capture) stream->synchronize();
}

}  // namespace

CUDA_KERNEL_NODE_PARAMS KernelCall::describe() {
  argument_pointers.clear();
  for (const Entry::Parameter& parameter : function->entry->parameters) {
    argument_pointers.push_back(&arguments[parameter.offset]);
  }
  return {function->handle(),      launch.grid[0],  launch.grid[1],  launch.grid[2],
          launch.block[0],         launch.block[1], launch.block[2], launch.dynamic_shared_bytes,
          argument_pointers.data()};
}

Operation kernel_node(const CUDA_KERNEL_NODE_PARAMS& node) {
  const Launch launch{{node.gridDimX, node.gridDimY, node.gridDimZ},
                      {node.blockDimX, node.blockDimY, node.blockDimZ},
                      node.sharedMemBytes};
  if (!node.func)
    return kernel_operation(context_or_current(node.ctx), node.kern, launch, node.kernelParams, node.extra);
  const std::shared_ptr<Function> function = Handles<Function>::find(node.func);
  return kernel_operation(function ? function->module->context : current_context(), node.func, launch,
                          node.kernelParams, node.extra);
}

namespace api {

void cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                    unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream,
                    void** pointers, void** extra) {
  launch_kernel(function, {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes}, stream,
                pointers, extra);
}

void cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                               unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                               CUstream stream, void** pointers) {
  const Launch launch{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, {}, true};
  launch_kernel(function, launch, stream, pointers, nullptr);
}

void cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** pointers, void** extra) {
  require_valid(config != nullptr);
  Launch launch{{config->gridDimX, config->gridDimY, config->gridDimZ},
                {config->blockDimX, config->blockDimY, config->blockDimZ},
                config->sharedMemBytes};
  // The attributes that are passed over are hints, or permit an overlap that nothing promises.
  for (const CUlaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) {
    const auto& cluster = attribute.value.clusterDim;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
      launch.cooperative = attribute.value.cooperative != 0;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && cluster.x * cluster.y * cluster.z > 1) {
      fail(refuse("a cluster launch", CUDA_ERROR_NOT_SUPPORTED));
    }
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT ||
        attribute.id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT) {
      fail(refuse("an event recorded by a launch", CUDA_ERROR_NOT_SUPPORTED));
    }
  }
  launch_kernel(function, launch, config->hStream, pointers, extra);
}

}  // namespace api
}  // namespace simgpu
