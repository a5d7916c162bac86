#include "enum_names.h"
#include "libraries/cudnn_common.h"

const std::array<int, 3> simgpu::kCudnnRelease{CUDNN_MAJOR, CUDNN_MINOR, CUDNN_PATCHLEVEL};

int simgpu::status_in_this_cudnn(int status_in_9) {
  return status_in_9;
}

#pragma GCC visibility push(default)
extern "C" {

size_t cudnnGetVersion() {
  return CUDNN_VERSION;
}

size_t cudnnGetCudartVersion() {
  return CUDART_VERSION;
}

const char* cudnnGetErrorString(cudnnStatus_t status) {
  const char* const name = simgpu::cudnn_status_name(status);
  return name ? name : "CUDNN_UNKNOWN_STATUS";
}

}  // extern "C"
#pragma GCC visibility pop
