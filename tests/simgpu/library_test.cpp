// What comparing PyTorch's results with the CPU's does not show.
#include <cublas_v2.h>
#include <cudnn.h>

#include <array>
#include <cmath>

#include "tests/simgpu/fixture.h"

namespace {

class Libraries : public Simulated {
 protected:
  // Sets mapped_[2] to the product of the two floats before it.
  void multiply(const float* first) {
    const float one = 1, zero = 0;
    cublasHandle_t handle = nullptr;
    EXPECT_OK(cublasCreate(&handle));
    EXPECT_OK(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &one, first, 1, floats() + 1, 1, &zero,
                          floats() + 2, 1));
  }

  float* floats() const { return reinterpret_cast<float*>(mapped_); }
};

TEST_F(Libraries, AProductRunsInStreamOrderAndIgnoresOldContents) {
  std::copy_n(std::array{2.0f, 3.0f, NAN}.begin(), 3, floats());
  multiply(floats());
  EXPECT_TRUE(std::isnan(floats()[2]));
  EXPECT_OK(cuCtxSynchronize());
  EXPECT_EQ(floats()[2], 6);
}

TEST_F(Libraries, AnOperandOutsideDeviceMemoryFaults) {
  const float pageable = 1;
  multiply(&pageable);
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(Libraries, BatchNormRefusesWhatCudnnRefuses) {
  const auto infer = [&](int batch, double epsilon) {
    const float one = 1, zero = 0;
    cudnnHandle_t handle = nullptr;
    cudnnTensorDescriptor_t x = nullptr, scale = nullptr;
    EXPECT_OK(cudnnCreate(&handle));
    EXPECT_OK(cudnnCreateTensorDescriptor(&x));
    EXPECT_OK(cudnnCreateTensorDescriptor(&scale));
    EXPECT_OK(cudnnSetTensor4dDescriptor(x, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, batch, 1, 1, 1));
    EXPECT_OK(cudnnDeriveBNTensorDescriptor(scale, x, CUDNN_BATCHNORM_SPATIAL));
    return cudnnBatchNormalizationForwardInference(handle, CUDNN_BATCHNORM_SPATIAL, &one, &zero, x, mapped_,
                                                   x, mapped_, scale, mapped_, mapped_, mapped_, mapped_,
                                                   epsilon);
  };
  EXPECT_OK(infer(1, 1e-5));
  EXPECT_EQ(infer(65536, 1e-5), CUDNN_STATUS_NOT_SUPPORTED);
  EXPECT_EQ(infer(1, -1), CUDNN_STATUS_BAD_PARAM);
}

}  // namespace
