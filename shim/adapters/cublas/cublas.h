// From cuBLAS's and cuBLASLt's products to library work. The handlers take both widths of integer.
#pragma once

#include <cublasLt.h>
#include <cublas_api.h>

#include <cstdint>

#include "adapters/call.h"

namespace nanwatch {

struct Matrix {
  const void* data = nullptr;
  cudaDataType type = CUDA_R_32F;
  int64_t leading = 0;
  int64_t batch_stride = 0;
};

struct ProductShape {
  cublasOperation_t a_operation = CUBLAS_OP_N;
  cublasOperation_t b_operation = CUBLAS_OP_N;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  int64_t batches = 1;
};

// c = alpha * a * b + beta * c
void watch_gemm(Call& call, cublasHandle_t handle, const ProductShape& shape, const Matrix& a,
                const Matrix& b, const void* beta, cudaDataType beta_type, const Matrix& c);

void watch_gemv(Call& call, cublasHandle_t handle, cublasOperation_t operation, int64_t m, int64_t n,
                const Matrix& a, const Matrix& x, const void* beta, const Matrix& y);

// The matrices are listed in device memory, where we cannot read them in time.
void watch_batched_gemm(Call& call, cublasHandle_t handle);

cudaDataType scale_type_of(cublasComputeType_t compute, cudaDataType result);

#define NANWATCH_PRODUCT                                                                               \
  Call &call, cublasHandle_t handle, cublasOperation_t ta, cublasOperation_t tb, int64_t m, int64_t n, \
      int64_t k, const void * /*alpha*/

template <cudaDataType type>
void on_gemm(NANWATCH_PRODUCT, const void* a, int64_t lda, const void* b, int64_t ldb, const void* beta,
             void* c, int64_t ldc) {
  watch_gemm(call, handle, {ta, tb, m, n, k}, {a, type, lda}, {b, type, ldb}, beta, type, {c, type, ldc});
}

template <cudaDataType type>
void on_gemm_strided(NANWATCH_PRODUCT, const void* a, int64_t lda, int64_t sa, const void* b, int64_t ldb,
                     int64_t sb, const void* beta, void* c, int64_t ldc, int64_t sc, int64_t batches) {
  watch_gemm(call, handle, {ta, tb, m, n, k, batches}, {a, type, lda, sa}, {b, type, ldb, sb}, beta, type,
             {c, type, ldc, sc});
}

inline void on_sgemm_ex(NANWATCH_PRODUCT, const void* a, cudaDataType at, int64_t lda, const void* b,
                        cudaDataType bt, int64_t ldb, const void* beta, void* c, cudaDataType ct,
                        int64_t ldc) {
  watch_gemm(call, handle, {ta, tb, m, n, k}, {a, at, lda}, {b, bt, ldb}, beta, CUDA_R_32F, {c, ct, ldc});
}

inline void on_gemm_ex(NANWATCH_PRODUCT, const void* a, cudaDataType at, int64_t lda, const void* b,
                       cudaDataType bt, int64_t ldb, const void* beta, void* c, cudaDataType ct, int64_t ldc,
                       cublasComputeType_t compute, cublasGemmAlgo_t) {
  watch_gemm(call, handle, {ta, tb, m, n, k}, {a, at, lda}, {b, bt, ldb}, beta, scale_type_of(compute, ct),
             {c, ct, ldc});
}

inline void on_gemm_strided_ex(NANWATCH_PRODUCT, const void* a, cudaDataType at, int64_t lda, int64_t sa,
                               const void* b, cudaDataType bt, int64_t ldb, int64_t sb, const void* beta,
                               void* c, cudaDataType ct, int64_t ldc, int64_t sc, int64_t batches,
                               cublasComputeType_t compute, cublasGemmAlgo_t) {
  watch_gemm(call, handle, {ta, tb, m, n, k, batches}, {a, at, lda, sa}, {b, bt, ldb, sb}, beta,
             scale_type_of(compute, ct), {c, ct, ldc, sc});
}

#undef NANWATCH_PRODUCT

inline constexpr auto on_gemm_batched = [](Call& call, cublasHandle_t handle, auto...) {
  watch_batched_gemm(call, handle);
};

template <cudaDataType type>
void on_gemv(Call& call, cublasHandle_t handle, cublasOperation_t operation, int64_t m, int64_t n,
             const void* /*alpha*/, const void* a, int64_t lda, const void* x, int64_t x_step,
             const void* beta, void* y, int64_t y_step) {
  watch_gemv(call, handle, operation, m, n, {a, type, lda}, {x, type, x_step}, beta, {y, type, y_step});
}

void on_lt_matmul(Call& call, cublasLtHandle_t handle, cublasLtMatmulDesc_t description, const void* alpha,
                  const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
                  cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
                  cublasLtMatrixLayout_t c_layout, void* d, cublasLtMatrixLayout_t d_layout,
                  const cublasLtMatmulAlgo_t* algorithm, void* workspace, size_t workspace_bytes,
                  cudaStream_t stream);

}  // namespace nanwatch
