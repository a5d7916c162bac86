// What cuDNN's batch norm answers in training, at and just above the batch sizes that frameworks avoid.
#include <cudnn.h>

#include <string>

#include "tests/probes/probe.h"

#define CUDNN(name) FROM("libcudnn.so.9", name)

constexpr int kChannels = 4;
constexpr int kLargestBatch = 1 << 20;
constexpr size_t kWorkspaceBytes = 256 << 20;

struct Buffers {
  float* data(int i) const { return big + i * kLargestBatch * kChannels; }
  float* parameter(int i) const { return small + i * 64; }
  float* big = device_zeros<float>(4 * kLargestBatch * kChannels);
  float* small = device_zeros<float>(8 * 64);
  char* workspace = device_zeros<char>(kWorkspaceBytes);
  char* reserve = device_zeros<char>(kWorkspaceBytes);
};

void try_batch(cudnnHandle_t handle, const Buffers& b, cudnnBatchNormMode_t mode, int batch) {
  cudnnTensorDescriptor_t data = nullptr;
  cudnnTensorDescriptor_t parameters = nullptr;
  CHECK(CUDNN(cudnnCreateTensorDescriptor)(&data));
  CHECK(CUDNN(cudnnCreateTensorDescriptor)(&parameters));
  CHECK(CUDNN(cudnnSetTensor4dDescriptor)(data, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, batch, kChannels, 1, 1));
  CHECK(CUDNN(cudnnDeriveBNTensorDescriptor)(parameters, data, mode));

  const float one = 1;
  const float zero = 0;
  const double epsilon = 1e-5;
  float *x = b.data(0), *y = b.data(1), *dy = b.data(2), *dx = b.data(3);
  float *scale = b.parameter(0), *bias = b.parameter(1), *dscale = b.parameter(2), *dbias = b.parameter(3);
  float *mean = b.parameter(4), *variance = b.parameter(5), *saved_mean = b.parameter(6),
        *saved_inverse = b.parameter(7);
  const auto note = [&](const char* call, cudnnStatus_t status) {
    report((call + ("_" + std::to_string(batch))).c_str(), status);
    CHECK(cudaDeviceSynchronize());
  };
  note("forward", CUDNN(cudnnBatchNormalizationForwardTraining)(handle, mode, &one, &zero, data, x, data, y,
                                                                parameters, scale, bias, 0.1, mean, variance,
                                                                epsilon, saved_mean, saved_inverse));
  note("backward", CUDNN(cudnnBatchNormalizationBackward)(handle, mode, &one, &zero, &one, &zero, data, x,
                                                          data, dy, data, dx, parameters, scale, dscale,
                                                          dbias, epsilon, saved_mean, saved_inverse));
  note("forward_ex", CUDNN(cudnnBatchNormalizationForwardTrainingEx)(
                         handle, mode, CUDNN_BATCHNORM_OPS_BN, &one, &zero, data, x, nullptr, nullptr, data,
                         y, parameters, scale, bias, 0.1, mean, variance, epsilon, saved_mean, saved_inverse,
                         nullptr, b.workspace, kWorkspaceBytes, b.reserve, kWorkspaceBytes));
  note("backward_ex",
       CUDNN(cudnnBatchNormalizationBackwardEx)(
           handle, mode, CUDNN_BATCHNORM_OPS_BN, &one, &zero, &one, &zero, data, x, nullptr, nullptr, data,
           dy, nullptr, nullptr, data, dx, parameters, scale, nullptr, dscale, dbias, epsilon, saved_mean,
           saved_inverse, nullptr, b.workspace, kWorkspaceBytes, b.reserve, kWorkspaceBytes));
}

int main() {
  cudnnHandle_t handle = nullptr;
  CHECK(CUDNN(cudnnCreate)(&handle));
  report("version", CUDNN(cudnnGetVersion)());
  const Buffers buffers;
  for (const int batch : {131070, 131071}) try_batch(handle, buffers, CUDNN_BATCHNORM_PER_ACTIVATION, batch);
  for (const int batch : {880801, 880802}) try_batch(handle, buffers, CUDNN_BATCHNORM_SPATIAL, batch);
}
