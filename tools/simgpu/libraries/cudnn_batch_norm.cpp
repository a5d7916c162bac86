// Batch normalisation, with the refusals that cuDNN 9 is known to make.
#include <cmath>

#include "libraries/cudnn_common.h"

namespace simgpu {
namespace {

constexpr int64_t kMaxSpatialInferenceBatch = 65535;
constexpr int64_t kMaxPerActivationInferenceBatch = 262136;

// A feature is what has one scale and one bias: a channel, or in the per-activation mode a position too.
struct Features {
  Tensor x;
  Tensor scale;
  double epsilon;

  int64_t count() const { return scale.count(); }
  int64_t samples() const { return x.count() / count(); }
  int64_t of(size_t element) const { return element / (samples() / x.sizes[0]) % count(); }

  // The sum over each feature of term(element).
  template <typename T, typename Term>
  std::vector<T> sum(Term term, double factor = 1) const {
    std::vector<double> sums(count());
    for (int64_t i = 0, end = x.count(); i < end; ++i) sums[of(i)] += term(i) * factor;
    return {sums.begin(), sums.end()};
  }

  template <typename T>
  std::vector<T> mean(const std::vector<T>& xs) const {
    return sum<T>([&](size_t i) { return xs[i]; }, 1.0 / samples());
  }

  template <typename T>
  std::vector<T> variance(const std::vector<T>& xs, const std::vector<T>& means) const {
    return sum<T>([&](size_t i) { return std::pow(xs[i] - means[of(i)], 2); }, 1.0 / samples());
  }

  template <typename T>
  std::vector<T> inverse_deviation(std::vector<T> variances) const {
    for (T& value : variances) value = 1 / std::sqrt(value + epsilon);
    return variances;
  }
};

Features features_of(cudnnBatchNormMode_t mode, cudnnTensorDescriptor_t x_layout, const void* x,
                     cudnnTensorDescriptor_t scale_layout, const void* scale, double epsilon) {
  const Features features{tensor_of(x_layout, x), tensor_of(scale_layout, scale), epsilon};
  std::array<int64_t, Tensor::kRank> expected{1, features.x.sizes[1], 1, 1, 1};
  if (mode == CUDNN_BATCHNORM_PER_ACTIVATION) expected = features.x.sizes;
  expected[0] = 1;
  require_parameter(epsilon >= CUDNN_BN_MIN_EPSILON && features.scale.sizes == expected);
  require_parameter(features.scale.type == (features.x.type == CUDA_R_64F ? CUDA_R_64F : CUDA_R_32F));
  return features;
}

Tensor shaped_like(const Tensor& model, cudnnTensorDescriptor_t layout, const void* data) {
  const Tensor tensor = tensor_of(layout, data);
  require_parameter(tensor.sizes == model.sizes && tensor.type == model.type);
  return tensor;
}

struct Forward {
  Features features;
  Tensor y;
  Blend blend;
  const void* bias;
  const void* running_mean;
  const void* running_variance;
  bool training = false;
  double momentum = 0;
  void* saved_mean = nullptr;
  void* saved_inverse_deviation = nullptr;

  template <typename T>
  void compute(const DeviceMemory& memory) const {
    const Tensor& layout = features.scale;
    std::vector<T> values = features.x.load<T>(memory);
    const auto mean = training ? features.mean(values) : layout.at(running_mean).load<T>(memory);
    const auto variance =
        training ? features.variance(values, mean) : layout.at(running_variance).load<T>(memory);
    const auto inverse = features.inverse_deviation(variance);
    const std::vector<T> scale = layout.load<T>(memory), shift = layout.at(bias).load<T>(memory);
    for (size_t i = 0; i < values.size(); ++i) {
      const int64_t f = features.of(i);
      values[i] = (values[i] - mean[f]) * inverse[f] * scale[f] + shift[f];
    }
    y.store(memory, values, blend.alpha, blend.beta);
    if (training && running_mean) {
      const double unbiased = features.samples() / (features.samples() - 1.0);
      layout.at(running_mean).store(memory, mean, momentum, 1 - momentum);
      layout.at(running_variance).store(memory, variance, momentum * unbiased, 1 - momentum);
    }
    if (saved_mean) {
      layout.at(saved_mean).store(memory, mean);
      layout.at(saved_inverse_deviation).store(memory, inverse);
    }
  }

  void run(const DeviceMemory& memory) const {
    y.type == CUDA_R_64F ? compute<double>(memory) : compute<float>(memory);
  }
};

struct Backward {
  Features features;
  Tensor dy, dx;
  Blend data_blend, parameter_blend;
  void* scale_gradient;
  void* bias_gradient;
  const void* saved_mean;
  const void* saved_inverse_deviation;

  template <typename T>
  void compute(const DeviceMemory& memory) const {
    const Tensor& layout = features.scale;
    std::vector<T> xs = features.x.load<T>(memory), gradient = dy.load<T>(memory);
    const auto mean = saved_mean ? layout.at(saved_mean).load<T>(memory) : features.mean(xs);
    const auto inverse = saved_mean ? layout.at(saved_inverse_deviation).load<T>(memory)
                                    : features.inverse_deviation(features.variance(xs, mean));
    for (size_t i = 0; i < xs.size(); ++i) xs[i] = (xs[i] - mean[features.of(i)]) * inverse[features.of(i)];
    const auto dscale = features.sum<T>([&](size_t i) { return gradient[i] * xs[i]; });
    const auto dbias = features.sum<T>([&](size_t i) { return gradient[i]; });
    const std::vector<T> scale = layout.load<T>(memory);
    for (size_t i = 0; i < xs.size(); ++i) {
      const int64_t f = features.of(i);
      gradient[i] =
          scale[f] * inverse[f] * (gradient[i] - (dbias[f] + xs[i] * dscale[f]) / features.samples());
    }
    dx.store(memory, gradient, data_blend.alpha, data_blend.beta);
    layout.at(scale_gradient).store(memory, dscale, parameter_blend.alpha, parameter_blend.beta);
    layout.at(bias_gradient).store(memory, dbias, parameter_blend.alpha, parameter_blend.beta);
  }

  void run(const DeviceMemory& memory) const {
    dx.type == CUDA_R_64F ? compute<double>(memory) : compute<float>(memory);
  }
};

cudnnStatus_t refuse_fusion() {
  return cudnn_call([] { fail(refuse("a fused batch normalisation", CUDNN_STATUS_NOT_SUPPORTED)); });
}

cudnnStatus_t needs_no_memory(size_t* bytes) {
  return cudnn_call([&] { parameter(bytes) = 0; });
}

}  // namespace
}  // namespace simgpu

using namespace simgpu;
using Layout = cudnnTensorDescriptor_t;

#pragma GCC visibility push(default)
extern "C" {

cudnnStatus_t cudnnDeriveBNTensorDescriptor(Layout derived, Layout x, cudnnBatchNormMode_t mode) {
  if (!x) return cudnn_call([] { fail(CUDNN_STATUS_BAD_PARAM); });
  auto sizes = x->sizes;
  sizes[0] = 1;
  if (mode != CUDNN_BATCHNORM_PER_ACTIVATION) std::fill(sizes.begin() + 2, sizes.end(), 1);
  const cudnnDataType_t type = x->type == CUDNN_DATA_DOUBLE ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
  return cudnnSetTensorNdDescriptorEx(derived, CUDNN_TENSOR_NCHW, type, x->rank, sizes.data());
}

cudnnStatus_t cudnnBatchNormalizationForwardInference(cudnnHandle_t handle, cudnnBatchNormMode_t mode,
                                                      const void* alpha, const void* beta, Layout x_layout,
                                                      const void* x, Layout y_layout, void* y,
                                                      Layout scale_layout, const void* scale,
                                                      const void* bias, const void* mean,
                                                      const void* variance, double epsilon) {
  return cudnn_call([&] {
    const Features features = features_of(mode, x_layout, x, scale_layout, scale, epsilon);
    const Tensor result = shaped_like(features.x, y_layout, y);
    require_parameter(bias && mean && variance);
    require(features.x.sizes[0] <= (mode == CUDNN_BATCHNORM_PER_ACTIVATION ? kMaxPerActivationInferenceBatch
                                                                           : kMaxSpatialInferenceBatch),
            CUDNN_STATUS_NOT_SUPPORTED);
    submit(handle, Forward{features, result, Blend::from(alpha, beta, result), bias, mean, variance});
  });
}

cudnnStatus_t cudnnBatchNormalizationForwardTraining(cudnnHandle_t handle, cudnnBatchNormMode_t mode,
                                                     const void* alpha, const void* beta, Layout x_layout,
                                                     const void* x, Layout y_layout, void* y,
                                                     Layout scale_layout, const void* scale, const void* bias,
                                                     double momentum, void* running_mean,
                                                     void* running_variance, double epsilon, void* saved_mean,
                                                     void* saved_inverse) {
  return cudnn_call([&] {
    const Features features = features_of(mode, x_layout, x, scale_layout, scale, epsilon);
    const Tensor result = shaped_like(features.x, y_layout, y);
    require_parameter(bias && !running_mean == !running_variance && !saved_mean == !saved_inverse);
    submit(handle, Forward{features, result, Blend::from(alpha, beta, result), bias, running_mean,
                           running_variance, true, momentum, saved_mean, saved_inverse});
  });
}

cudnnStatus_t cudnnBatchNormalizationBackward(cudnnHandle_t handle, cudnnBatchNormMode_t mode,
                                              const void* data_alpha, const void* data_beta,
                                              const void* alpha, const void* beta, Layout x_layout,
                                              const void* x, Layout dy_layout, const void* dy,
                                              Layout dx_layout, void* dx, Layout scale_layout,
                                              const void* scale, void* dscale, void* dbias, double epsilon,
                                              const void* saved_mean, const void* saved_inverse) {
  return cudnn_call([&] {
    const Features features = features_of(mode, x_layout, x, scale_layout, scale, epsilon);
    require_parameter(dscale && dbias && !saved_mean == !saved_inverse);
    submit(handle,
           Backward{features, shaped_like(features.x, dy_layout, dy), shaped_like(features.x, dx_layout, dx),
                    Blend::from(data_alpha, data_beta, features.x), Blend::from(alpha, beta, features.x),
                    dscale, dbias, saved_mean, saved_inverse});
  });
}

cudnnStatus_t cudnnBatchNormalizationForwardTrainingEx(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t fusion, const void* alpha,
    const void* beta, Layout x_layout, const void* x, Layout, const void*, Layout y_layout, void* y,
    Layout scale_layout, const void* scale, const void* bias, double momentum, void* running_mean,
    void* running_variance, double epsilon, void* saved_mean, void* saved_inverse,
    cudnnActivationDescriptor_t, void*, size_t, void*, size_t) {
  if (fusion != CUDNN_BATCHNORM_OPS_BN) return refuse_fusion();
  return cudnnBatchNormalizationForwardTraining(handle, mode, alpha, beta, x_layout, x, y_layout, y,
                                                scale_layout, scale, bias, momentum, running_mean,
                                                running_variance, epsilon, saved_mean, saved_inverse);
}

cudnnStatus_t cudnnBatchNormalizationBackwardEx(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t fusion, const void* data_alpha,
    const void* data_beta, const void* alpha, const void* beta, Layout x_layout, const void* x, Layout,
    const void*, Layout dy_layout, const void* dy, Layout, void*, Layout dx_layout, void* dx,
    Layout scale_layout, const void* scale, const void*, void* dscale, void* dbias, double epsilon,
    const void* saved_mean, const void* saved_inverse, cudnnActivationDescriptor_t, void*, size_t, void*,
    size_t) {
  if (fusion != CUDNN_BATCHNORM_OPS_BN) return refuse_fusion();
  return cudnnBatchNormalizationBackward(handle, mode, data_alpha, data_beta, alpha, beta, x_layout, x,
                                         dy_layout, dy, dx_layout, dx, scale_layout, scale, dscale, dbias,
                                         epsilon, saved_mean, saved_inverse);
}

cudnnStatus_t cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(cudnnHandle_t, cudnnBatchNormMode_t,
                                                                       cudnnBatchNormOps_t, Layout, Layout,
                                                                       Layout, Layout,
                                                                       cudnnActivationDescriptor_t,
                                                                       size_t* bytes) {
  return needs_no_memory(bytes);
}

cudnnStatus_t cudnnGetBatchNormalizationBackwardExWorkspaceSize(cudnnHandle_t, cudnnBatchNormMode_t,
                                                                cudnnBatchNormOps_t, Layout, Layout, Layout,
                                                                Layout, Layout, Layout,
                                                                cudnnActivationDescriptor_t, size_t* bytes) {
  return needs_no_memory(bytes);
}

cudnnStatus_t cudnnGetBatchNormalizationTrainingExReserveSpaceSize(cudnnHandle_t, cudnnBatchNormMode_t,
                                                                   cudnnBatchNormOps_t,
                                                                   cudnnActivationDescriptor_t, Layout,
                                                                   size_t* bytes) {
  return needs_no_memory(bytes);
}

}  // extern "C"
#pragma GCC visibility pop
