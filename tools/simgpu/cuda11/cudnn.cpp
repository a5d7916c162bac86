// Where libcudnn.so.8 differs from the cuDNN 9 headers.
#include <algorithm>

#include "enum_names.h"
#include "libraries/cudnn_common.h"

namespace simgpu {
namespace {

struct Renumbering {
  int in_8;
  int in_9;
};

// The statuses that are ever returned.
constexpr Renumbering kStatuses[] = {{0, CUDNN_STATUS_SUCCESS},
                                     {1, CUDNN_STATUS_NOT_INITIALIZED},
                                     {3, CUDNN_STATUS_BAD_PARAM},
                                     {8, CUDNN_STATUS_EXECUTION_FAILED},
                                     {9, CUDNN_STATUS_NOT_SUPPORTED}};
constexpr int kInternalError = 4;

}  // namespace

const std::array<int, 3> kCudnnRelease{8, 5, 0};

int status_in_this_cudnn(int status_in_9) {
  const auto* const known = std::ranges::find(kStatuses, status_in_9, &Renumbering::in_9);
  return known == std::end(kStatuses) ? kInternalError : known->in_8;
}

}  // namespace simgpu

using namespace simgpu;

#pragma GCC visibility push(default)
extern "C" {

size_t cudnnGetVersion() {
  return kCudnnRelease[0] * 1000 + kCudnnRelease[1] * 100 + kCudnnRelease[2];
}

size_t cudnnGetCudartVersion() {
  return 11060;
}

const char* cudnnGetErrorString(cudnnStatus_t status) {
  const auto* const known = std::ranges::find(kStatuses, static_cast<int>(status), &Renumbering::in_8);
  return known == std::end(kStatuses) ? "CUDNN_UNKNOWN_STATUS" : cudnn_status_name(known->in_9);
}

// cuDNN 9 dropped these, so no refusal is generated for them.
#define REFUSE(name)                                                        \
  int name() {                                                              \
    return refuse(#name, status_in_this_cudnn(CUDNN_STATUS_NOT_SUPPORTED)); \
  }

REFUSE(cudnnGetRNNParamsSize)
REFUSE(cudnnGetRNNTrainingReserveSize)
REFUSE(cudnnGetRNNWorkspaceSize)
REFUSE(cudnnRNNBackwardData)
REFUSE(cudnnRNNBackwardWeights)
REFUSE(cudnnRNNForwardInference)
REFUSE(cudnnRNNForwardTraining)

}  // extern "C"
#pragma GCC visibility pop
