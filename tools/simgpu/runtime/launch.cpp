#include <array>

#include "driver/device.h"
#include "runtime/dispatch.h"
#include "runtime/registry.h"
#include "runtime_api.h"

extern "C" cudaError_t cudaLaunchKernel_ptsz(const void*, dim3, dim3, void**, size_t, cudaStream_t);

namespace simgpu {
namespace {

struct Configuration {
  dim3 grid;
  dim3 block;
  size_t shared_bytes;
  cudaStream_t stream;
};

// The arguments of one <<<>>> launch may themselves launch kernels.
thread_local std::array<Configuration, 16> configurations;
thread_local size_t configuration_count = 0;

// Tools meet both kinds of handle, so one version of the runtime passes each.
CUfunction launch_handle(const void* function, dim3 grid, dim3 block) {
  in_context();
  require(grid.x && grid.y && grid.z && block.x && block.y && block.z, cudaErrorInvalidConfiguration);
  require(grid.y <= kMaxGridHeight && grid.z <= kMaxGridHeight && block.z <= kMaxBlockDepth &&
              uint64_t{block.x} * block.y * block.z <= kMaxThreadsPerBlock,
          cudaErrorInvalidConfiguration);
  return kRuntimeVersion >= 13000 ? reinterpret_cast<CUfunction>(kernel_of(function)) : function_of(function);
}

}  // namespace

SIMGPU_EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                                   cudaStream_t stream) {
  if (configuration_count == configurations.size()) return cudaErrorInvalidConfiguration;
  configurations[configuration_count++] = {grid, block, shared_bytes, stream};
  return cudaSuccess;
}

SIMGPU_EXPORT cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                                     void* stream) {
  if (configuration_count == 0) return cudaErrorMissingConfiguration;
  const Configuration& configuration = configurations[--configuration_count];
  *grid = configuration.grid;
  *block = configuration.block;
  *shared_bytes = configuration.shared_bytes;
  *static_cast<cudaStream_t*>(stream) = configuration.stream;
  return cudaSuccess;
}

SIMGPU_EXPORT cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                                             size_t shared_bytes, cudaStream_t stream) {
  return ::cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

SIMGPU_EXPORT cudaError_t __cudaLaunchKernel_ptsz(cudaKernel_t kernel, dim3 grid, dim3 block,
                                                  void** arguments, size_t shared_bytes,
                                                  cudaStream_t stream) {
  return ::cudaLaunchKernel_ptsz(kernel, grid, block, arguments, shared_bytes, stream);
}

namespace api {

void cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                      cudaStream_t stream) {
  check(driver().LaunchKernel(launch_handle(function, grid, block), grid.x, grid.y, grid.z, block.x, block.y,
                              block.z, shared_bytes, stream, arguments, nullptr));
}

void cudaLaunchCooperativeKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                                 size_t shared_bytes, cudaStream_t stream) {
  check(driver().LaunchCooperativeKernel(launch_handle(function, grid, block), grid.x, grid.y, grid.z,
                                         block.x, block.y, block.z, shared_bytes, stream, arguments));
}

void cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function, void** arguments) {
  const dim3 grid = deref(config).gridDim;
  const dim3 block = config->blockDim;
  const CUlaunchConfig twin{grid.x,
                            grid.y,
                            grid.z,
                            block.x,
                            block.y,
                            block.z,
                            static_cast<unsigned>(config->dynamicSmemBytes),
                            config->stream,
                            as<CUlaunchAttribute>(config->attrs),
                            config->numAttrs};
  check(driver().LaunchKernelEx(&twin, launch_handle(function, grid, block), arguments, nullptr));
}

void cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  const auto get = [loaded = function_of(function)](CUfunction_attribute attribute) {
    int value = 0;
    check(driver().FuncGetAttribute(&value, attribute, loaded));
    return value;
  };
  // Later fields are left alone, since the struct has grown from one version to the next.
  deref(attributes).sharedSizeBytes = get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  attributes->constSizeBytes = get(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES);
  attributes->localSizeBytes = get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  attributes->maxThreadsPerBlock = get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  attributes->numRegs = get(CU_FUNC_ATTRIBUTE_NUM_REGS);
  attributes->ptxVersion = get(CU_FUNC_ATTRIBUTE_PTX_VERSION);
  attributes->binaryVersion = get(CU_FUNC_ATTRIBUTE_BINARY_VERSION);
  attributes->cacheModeCA = get(CU_FUNC_ATTRIBUTE_CACHE_MODE_CA);
  attributes->maxDynamicSharedSizeBytes = get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  attributes->preferredShmemCarveout = get(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
}

void cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  check(
      driver().FuncSetAttribute(function_of(function), static_cast<CUfunction_attribute>(attribute), value));
}

void cudaFuncSetCacheConfig(const void* function, cudaFuncCache preference) {
  check(driver().FuncSetCacheConfig(function_of(function), static_cast<CUfunc_cache>(preference)));
}

void cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* function, int threads,
                                                            size_t shared_bytes, unsigned flags) {
  check(driver().OccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function_of(function), threads,
                                                                    shared_bytes, flags));
}

void cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function, int threads,
                                                   size_t shared_bytes) {
  api::cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads, shared_bytes, 0);
}

}  // namespace api
}  // namespace simgpu
