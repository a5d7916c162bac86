// cuBLAS's products. Each is a Matmul, and is computed in full precision whatever the math mode allows.
#include <cublas_api.h>

#include "enum_names.h"
#include "libraries/launcher.h"
#include "libraries/matmul.h"

struct cublasContext {
  cudaStream_t stream = nullptr;
  cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
  cublasMath_t math_mode = CUBLAS_DEFAULT_MATH;
  void* result = nullptr;  // device memory for a result that is returned to the host

  simgpu::Scalar scalar(const void* pointer, cudaDataType type) const {
    return simgpu::Scalar::from(pointer, type, pointer_mode == CUBLAS_POINTER_MODE_DEVICE);
  }
};

namespace simgpu {
namespace {

template <typename Body>
cublasStatus_t with(cublasHandle_t handle, const Body& body) {
  return handle ? status_of<cublasStatus_t>(body) : CUBLAS_STATUS_NOT_INITIALIZED;
}

template <typename T>
void give(T* result, T value) {
  require(result != nullptr, CUBLAS_STATUS_INVALID_VALUE);
  *result = value;
}

struct Operand {
  const void* data;
  cudaDataType type;
  int leading;
  long long batch_stride = 0;
};

struct Gemm {
  cublasOperation_t a_operation, b_operation;
  int m, n, k;
  const void* alpha;
  Operand a, b;
  const void* beta;
  Operand c;
  cudaDataType scale_type;
  int batches = 1;
  bool pointer_arrays = false;
};

cublasStatus_t gemm(cublasHandle_t handle, const Gemm& call) {
  return with(handle, [&] {
    const auto matrix = [&](const Operand& operand, int rows, int columns, cublasOperation_t operation) {
      Matrix result = Matrix::column_major(operand.data, operand.type, rows, columns, operand.leading,
                                           operation, operand.batch_stride);
      result.is_pointer_array = call.pointer_arrays;
      return result;
    };
    const Matrix c = matrix(call.c, call.m, call.n, CUBLAS_OP_N);
    Matmul{matrix(call.a, call.m, call.k, call.a_operation),
           matrix(call.b, call.k, call.n, call.b_operation),
           c,
           c,
           handle->scalar(call.alpha, call.scale_type),
           handle->scalar(call.beta, call.scale_type),
           call.batches}
        .submit(handle->stream);
  });
}

cudaDataType scale_type(cublasComputeType_t compute, cudaDataType result) {
  if (compute == CUBLAS_COMPUTE_16F || compute == CUBLAS_COMPUTE_16F_PEDANTIC) return CUDA_R_16F;
  return result == CUDA_R_16F || result == CUDA_R_16BF ? CUDA_R_32F : result;
}

cublasStatus_t gemv(cublasHandle_t handle, cudaDataType type, cublasOperation_t operation, int m, int n,
                    const void* alpha, const void* a, int lda, const void* x, int incx, const void* beta,
                    void* y, int incy) {
  return with(handle, [&] {
    require(incx != 0 && incy != 0, CUBLAS_STATUS_INVALID_VALUE);
    if (operation != CUBLAS_OP_N) std::swap(m, n);
    const Matrix result = Matrix::column(y, type, m, incy);
    Matmul{Matrix::column_major(a, type, m, n, lda, operation),
           Matrix::column(x, type, n, incx),
           result,
           result,
           handle->scalar(alpha, type),
           handle->scalar(beta, type)}
        .submit(handle->stream);
  });
}

cublasStatus_t dot(cublasHandle_t handle, int n, const Operand& x, const Operand& y, void* result,
                   cudaDataType result_type, bool conjugate) {
  return with(handle, [&] {
    const bool to_host = handle->pointer_mode == CUBLAS_POINTER_MODE_HOST;
    const Matrix sum = Matrix::column(to_host ? handle->result : result, result_type, 1, 1);
    Matmul{Matrix::column(x.data, x.type, n, x.leading).transposed(conjugate),
           Matrix::column(y.data, y.type, n, y.leading), sum, sum}
        .submit(handle->stream);
    require(!to_host ||
                copy_to_host(result, handle->result, size_of(result_type), handle->stream) == CUDA_SUCCESS,
            CUBLAS_STATUS_EXECUTION_FAILED);
  });
}

}  // namespace
}  // namespace simgpu

using namespace simgpu;

#pragma GCC visibility push(default)
extern "C" {

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  if (!handle || prepare_context() != CUDA_SUCCESS) return CUBLAS_STATUS_NOT_INITIALIZED;
  void* result = nullptr;
  if (allocate_on_device(&result, sizeof(Number)) != CUDA_SUCCESS) return CUBLAS_STATUS_ALLOC_FAILED;
  *handle = new cublasContext{.result = result};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  return with(handle, [&] {
    free_on_device(handle->result);
    delete handle;
  });
}

cublasStatus_t cublasGetVersion_v2(cublasHandle_t, int* version) {
  return status_of<cublasStatus_t>([&] { give(version, CUBLAS_VERSION); });
}

const char* cublasGetStatusName(cublasStatus_t status) {
  return cublas_status_name(status) ? cublas_status_name(status) : "unknown status";
}

const char* cublasGetStatusString(cublasStatus_t status) {
  return cublasGetStatusName(status);
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void*, size_t) {
  return with(handle, [] {});
}

#define SIMGPU_SETTING(name, Type, field)                              \
  cublasStatus_t cublasSet##name(cublasHandle_t handle, Type value) {  \
    return with(handle, [&] { handle->field = value; });               \
  }                                                                    \
  cublasStatus_t cublasGet##name(cublasHandle_t handle, Type* value) { \
    return with(handle, [&] { give(value, handle->field); });          \
  }

SIMGPU_SETTING(Stream_v2, cudaStream_t, stream)
SIMGPU_SETTING(PointerMode_v2, cublasPointerMode_t, pointer_mode)
SIMGPU_SETTING(MathMode, cublasMath_t, math_mode)

// The parameters that every matrix product starts with.
#define SIMGPU_SHAPE cublasHandle_t handle, cublasOperation_t ta, cublasOperation_t tb, int m, int n, int k

#define SIMGPU_GEMM(prefix, suffix, T, type)                                                                 \
  cublasStatus_t cublas##prefix##gemm##suffix(SIMGPU_SHAPE, const T* alpha, const T* a, int lda, const T* b, \
                                              int ldb, const T* beta, T* c, int ldc) {                       \
    return gemm(handle,                                                                                      \
                {ta, tb, m, n, k, alpha, {a, type, lda}, {b, type, ldb}, beta, {c, type, ldc}, type});       \
  }                                                                                                          \
  cublasStatus_t cublas##prefix##gemmBatched(SIMGPU_SHAPE, const T* alpha, const T* const a[], int lda,      \
                                             const T* const b[], int ldb, const T* beta, T* const c[],       \
                                             int ldc, int batches) {                                         \
    return gemm(handle, {ta,                                                                                 \
                         tb,                                                                                 \
                         m,                                                                                  \
                         n,                                                                                  \
                         k,                                                                                  \
                         alpha,                                                                              \
                         {a, type, lda},                                                                     \
                         {b, type, ldb},                                                                     \
                         beta,                                                                               \
                         {c, type, ldc},                                                                     \
                         type,                                                                               \
                         batches,                                                                            \
                         true});                                                                             \
  }                                                                                                          \
  cublasStatus_t cublas##prefix##gemmStridedBatched(                                                         \
      SIMGPU_SHAPE, const T* alpha, const T* a, int lda, long long sa, const T* b, int ldb, long long sb,    \
      const T* beta, T* c, int ldc, long long sc, int batches) {                                             \
    return gemm(handle, {ta,                                                                                 \
                         tb,                                                                                 \
                         m,                                                                                  \
                         n,                                                                                  \
                         k,                                                                                  \
                         alpha,                                                                              \
                         {a, type, lda, sa},                                                                 \
                         {b, type, ldb, sb},                                                                 \
                         beta,                                                                               \
                         {c, type, ldc, sc},                                                                 \
                         type,                                                                               \
                         batches});                                                                          \
  }

SIMGPU_GEMM(H, , __half, CUDA_R_16F)
SIMGPU_GEMM(S, _v2, float, CUDA_R_32F)
SIMGPU_GEMM(D, _v2, double, CUDA_R_64F)
SIMGPU_GEMM(C, _v2, cuComplex, CUDA_C_32F)
SIMGPU_GEMM(Z, _v2, cuDoubleComplex, CUDA_C_64F)

cublasStatus_t cublasSgemmEx(SIMGPU_SHAPE, const float* alpha, const void* a, cudaDataType a_type, int lda,
                             const void* b, cudaDataType b_type, int ldb, const float* beta, void* c,
                             cudaDataType c_type, int ldc) {
  return gemm(
      handle,
      {ta, tb, m, n, k, alpha, {a, a_type, lda}, {b, b_type, ldb}, beta, {c, c_type, ldc}, CUDA_R_32F});
}

cublasStatus_t cublasGemmEx(SIMGPU_SHAPE, const void* alpha, const void* a, cudaDataType a_type, int lda,
                            const void* b, cudaDataType b_type, int ldb, const void* beta, void* c,
                            cudaDataType c_type, int ldc, cublasComputeType_t compute, cublasGemmAlgo_t) {
  return gemm(handle, {ta,
                       tb,
                       m,
                       n,
                       k,
                       alpha,
                       {a, a_type, lda},
                       {b, b_type, ldb},
                       beta,
                       {c, c_type, ldc},
                       scale_type(compute, c_type)});
}

cublasStatus_t cublasGemmBatchedEx(SIMGPU_SHAPE, const void* alpha, const void* const a[],
                                   cudaDataType a_type, int lda, const void* const b[], cudaDataType b_type,
                                   int ldb, const void* beta, void* const c[], cudaDataType c_type, int ldc,
                                   int batches, cublasComputeType_t compute, cublasGemmAlgo_t) {
  return gemm(handle, {ta,
                       tb,
                       m,
                       n,
                       k,
                       alpha,
                       {a, a_type, lda},
                       {b, b_type, ldb},
                       beta,
                       {c, c_type, ldc},
                       scale_type(compute, c_type),
                       batches,
                       true});
}

cublasStatus_t cublasGemmStridedBatchedEx(SIMGPU_SHAPE, const void* alpha, const void* a, cudaDataType a_type,
                                          int lda, long long sa, const void* b, cudaDataType b_type, int ldb,
                                          long long sb, const void* beta, void* c, cudaDataType c_type,
                                          int ldc, long long sc, int batches, cublasComputeType_t compute,
                                          cublasGemmAlgo_t) {
  return gemm(handle, {ta,
                       tb,
                       m,
                       n,
                       k,
                       alpha,
                       {a, a_type, lda, sa},
                       {b, b_type, ldb, sb},
                       beta,
                       {c, c_type, ldc, sc},
                       scale_type(compute, c_type),
                       batches});
}

#define SIMGPU_GEMV(prefix, T, type)                                                                       \
  cublasStatus_t cublas##prefix##gemv_v2(cublasHandle_t handle, cublasOperation_t operation, int m, int n, \
                                         const T* alpha, const T* a, int lda, const T* x, int incx,        \
                                         const T* beta, T* y, int incy) {                                  \
    return gemv(handle, type, operation, m, n, alpha, a, lda, x, incx, beta, y, incy);                     \
  }

SIMGPU_GEMV(S, float, CUDA_R_32F)
SIMGPU_GEMV(D, double, CUDA_R_64F)
SIMGPU_GEMV(C, cuComplex, CUDA_C_32F)
SIMGPU_GEMV(Z, cuDoubleComplex, CUDA_C_64F)

#define SIMGPU_DOT(name, T, type, conjugate)                                                                 \
  cublasStatus_t cublas##name##_v2(cublasHandle_t handle, int n, const T* x, int incx, const T* y, int incy, \
                                   T* result) {                                                              \
    return dot(handle, n, {x, type, incx}, {y, type, incy}, result, type, conjugate);                        \
  }

SIMGPU_DOT(Sdot, float, CUDA_R_32F, false)
SIMGPU_DOT(Ddot, double, CUDA_R_64F, false)
SIMGPU_DOT(Cdotu, cuComplex, CUDA_C_32F, false)
SIMGPU_DOT(Cdotc, cuComplex, CUDA_C_32F, true)
SIMGPU_DOT(Zdotu, cuDoubleComplex, CUDA_C_64F, false)
SIMGPU_DOT(Zdotc, cuDoubleComplex, CUDA_C_64F, true)

cublasStatus_t cublasDotEx(cublasHandle_t handle, int n, const void* x, cudaDataType x_type, int incx,
                           const void* y, cudaDataType y_type, int incy, void* result,
                           cudaDataType result_type, cudaDataType) {
  return dot(handle, n, {x, x_type, incx}, {y, y_type, incy}, result, result_type, false);
}

}  // extern "C"
#pragma GCC visibility pop
