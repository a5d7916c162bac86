// cuBLAS, cuBLASLt and cuDNN, called as a program with no framework calls them.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_fp16.h>
#include <cudnn.h>

#include "scenario.h"

constexpr float kOne = 1;
constexpr float kZero = 0;
constexpr float kHuge = 1e30f;

cublasHandle_t blas() {
  cublasHandle_t handle = nullptr;
  CHECK(cublasCreate(&handle));
  return handle;
}

float* poisoned(size_t count) {
  float* const memory = allocate<float>(count);
  CHECK(cudaMemset(memory, 0xFF, count * sizeof(float)));
  return memory;
}

SCENARIO(product) {
  float* const a = upload({1, kHuge, 1, 1});
  float* const c = poisoned(4);
  CHECK(cublasSgemm(blas(), CUBLAS_OP_N, CUBLAS_OP_T, 2, 2, 2, &kOne, a, 2, a, 2, &kZero, c, 2));  // @product
  print(c, 4);
}

// The third row of c is padding, and stays as poisoned as it was.
SCENARIO(product_with_padding) {
  float* const a = upload({1, 2, 3, 4});
  float* const c = poisoned(6);
  CHECK(cublasSgemm(blas(), CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &kOne, a, 2, a, 2, &kZero, c, 3));
  print(c, 2);
}

SCENARIO(accumulated) {
  float* const a = upload({1, 2, 3, 4});
  float* const c = allocate<float>(4);
  root<<<1, 32>>>(c, one_negative(), 4);  // @accumulated
  CHECK(cublasSgemm(blas(), CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &kOne, a, 2, a, 2, &kOne, c, 2));
  print(c, 4);
}

SCENARIO(batches_of_halves) {
  __half* const a = upload<__half>({2.f, 300.f, 3.f});
  __half* const c = allocate<__half>(3);
  const auto multiply = [&](auto... shape) {
    return cublasGemmStridedBatchedEx(blas(), CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &kOne, a, shape..., a,
                                      shape..., &kZero, c, shape..., 3, CUBLAS_COMPUTE_32F,
                                      CUBLAS_GEMM_DEFAULT);
  };
  CHECK(multiply(CUDA_R_16F, 1, 1LL));
  print(c, 3);
}

SCENARIO(matrix_by_vector) {
  float* const a = upload({1, kHuge, 1, 1});
  float* const y = poisoned(4);
  CHECK(cublasSgemv(blas(), CUBLAS_OP_T, 2, 2, &kOne, a, 2, a, 1, &kZero, y, 2));  // @matrix_by_vector
  print(y, 1);
}

SCENARIO(listed_matrices) {
  float* const a = upload({2});
  float* const c = allocate<float>(1);
  float** const list = upload<float*>({a, c});
  CHECK(cublasSgemmBatched(blas(), CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &kOne, list, 1, list, 1, &kZero,
                           list + 1, 1, 1));
  print(c, 1);
}

SCENARIO(light_product) {
  cublasLtHandle_t lt = nullptr;
  cublasLtMatmulDesc_t how = nullptr;
  cublasLtMatrixLayout_t m = nullptr;
  CHECK(cublasLtCreate(&lt));
  CHECK(cublasLtMatmulDescCreate(&how, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  CHECK(cublasLtMatrixLayoutCreate(&m, CUDA_R_32F, 2, 2, 2));
  float* const a = upload({kHuge, 1, 1, 1});
  float* const d = poisoned(4);
  CHECK(cublasLtMatmul(lt, how, &kOne, a, m, a, m, &kZero, d, m, d, m, {}, {}, 0, {}));  // @light_product
  print(d, 4);
}

SCENARIO(refused_product) {
  float* const a = upload({1, 2, 3, 4});
  const auto op = CUBLAS_OP_N;
  const int code = cublasSgemm(blas(), op, op, 2, 2, 2, &kOne, a, 1, a, 2, &kOne, a, 2);  // @refused_product
  std::printf("status %d\n", code);
}

// Two rows of two channels.
struct Norm {
  cudnnHandle_t handle = nullptr;
  cudnnTensorDescriptor_t data = nullptr;
  cudnnTensorDescriptor_t channels = nullptr;
  cudnnBatchNormMode_t mode = CUDNN_BATCHNORM_SPATIAL;
  cudnnBatchNormOps_t ops = CUDNN_BATCHNORM_OPS_BN;
  float *x = upload({1, 2, 3, 5}), *y = poisoned(4), *dy = upload({1, 2, 4, 3}), *dx = poisoned(4);
  float *scale = upload({1, 1}), *bias = upload({0, 0}), *d_scale = poisoned(2), *d_bias = poisoned(2);
  float *mean = upload({0, 0}), *variance = upload({1, 1}), *saved = poisoned(2), *inverse = poisoned(2);

  Norm() {
    CHECK(cudnnCreate(&handle));
    CHECK(cudnnCreateTensorDescriptor(&data));
    CHECK(cudnnCreateTensorDescriptor(&channels));
    CHECK(cudnnSetTensor4dDescriptor(data, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 2, 2, 1, 1));
    CHECK(cudnnDeriveBNTensorDescriptor(channels, data, mode));
  }

  void infer() const {
    CHECK(cudnnBatchNormalizationForwardInference(handle, mode, &kOne, &kZero, data, x, data, y, channels,
                                                  scale, bias, mean, variance, 1e-5));
  }
  void train() const {
    CHECK(cudnnBatchNormalizationForwardTraining(handle, mode, &kOne, &kZero, data, x, data, y, channels,
                                                 scale, bias, 0.1, mean, variance, 1e-5, saved, inverse));
  }
  void train_ex() const {
    CHECK(cudnnBatchNormalizationForwardTrainingEx(
        handle, mode, ops, &kOne, &kZero, data, x, nullptr, nullptr, data, y, channels, scale, bias, 0.1,
        mean, variance, 1e-5, saved, inverse, nullptr, nullptr, 0, nullptr, 0));
  }
  void backward() const {
    CHECK(cudnnBatchNormalizationBackward(handle, mode, &kOne, &kZero, &kOne, &kZero, data, x, data, dy, data,
                                          dx, channels, scale, d_scale, d_bias, 1e-5, saved, inverse));
  }
  void backward_ex() const {
    CHECK(cudnnBatchNormalizationBackwardEx(handle, mode, ops, &kOne, &kZero, &kOne, &kZero, data, x, nullptr,
                                            nullptr, data, dy, nullptr, nullptr, data, dx, channels, scale,
                                            bias, d_scale, d_bias, 1e-5, saved, inverse, nullptr, nullptr, 0,
                                            nullptr, 0));
  }
};

SCENARIO(healthy_norm) {
  const Norm norm;
  norm.train();
  norm.backward();
  norm.train_ex();
  norm.backward_ex();
  norm.infer();
  for (const float* result : {norm.y, norm.dx, norm.d_scale, norm.mean}) download(result, 2);
}

SCENARIO(negative_variance) {
  Norm norm;
  norm.variance = upload({1, -1});
  norm.infer();
  print(norm.y, 4);
}

void poison_statistics(void (Norm::*train)() const) {
  const Norm norm;
  root<<<1, 32>>>(norm.x, one_negative(), 4);  // @poisoned_statistics
  (norm.*train)();
  CHECK(cudaDeviceSynchronize());
}

SCENARIO(poisoned_statistics) {
  poison_statistics(&Norm::train);
}

SCENARIO(poisoned_statistics_ex) {
  poison_statistics(&Norm::train_ex);
}

void overflow_gradients(void (Norm::*backward)() const) {
  Norm norm;
  norm.train();
  norm.dy = upload({3e38f, 1, 3e38f, 1});
  (norm.*backward)();
  print(norm.d_bias, 2);
}

SCENARIO(overflowed_gradient) {
  overflow_gradients(&Norm::backward);
}

SCENARIO(overflowed_gradient_ex) {
  overflow_gradients(&Norm::backward_ex);
}
