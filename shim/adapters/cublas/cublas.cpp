#include "adapters/cublas/cublas.h"

#include <cstdlib>

#include "adapters/library_call.h"
#include "adapters/library_types.h"

namespace nanwatch {
namespace {

std::optional<WorkScope> begin_work(Call& call, cublasHandle_t handle) {
  if (!handle || !needs_describing(call)) return std::nullopt;
  const auto get_stream = NANWATCH_SIBLING(call, cublasGetStream_v2);
  cudaStream_t stream = nullptr;
  if (!get_stream || get_stream(handle, &stream) != CUBLAS_STATUS_SUCCESS) return std::nullopt;
  return begin_library_work(call, stream);
}

// `rows` and `columns` are those after the operation. Storage is by columns.
LibraryTensor tensor_of(const Matrix& matrix, int64_t rows, int64_t columns, cublasOperation_t operation,
                        int64_t batches) {
  LibraryTensor operand{matrix.data, dtype_of(matrix.type), {rows, columns}, {1, matrix.leading}};
  if (operation != CUBLAS_OP_N) std::swap(operand.strides[0], operand.strides[1]);
  if (batches != 1) {
    operand.sizes.insert(operand.sizes.begin(), batches);
    operand.strides.insert(operand.strides.begin(), matrix.batch_stride);
  }
  return operand;
}

// A negative step runs backwards over the same elements.
LibraryTensor tensor_of(const Matrix& vector, int64_t length) {
  return {vector.data, dtype_of(vector.type), {length}, {std::abs(vector.leading)}};
}

// The result is read only if beta is not zero, and a beta on the device cannot be asked.
void add_result(Call& call, cublasHandle_t handle, WorkScope& scope, const LibraryTensor& result,
                const void* beta, cudaDataType beta_type) {
  const auto get_mode = NANWATCH_SIBLING(call, cublasGetPointerMode_v2);
  cublasPointerMode_t mode = CUBLAS_POINTER_MODE_DEVICE;
  if (get_mode) get_mode(handle, &mode);
  const std::optional<DType> dtype = dtype_of(beta_type);
  if (mode != CUBLAS_POINTER_MODE_HOST) {
    scope.work().inputs_unknown = true;
  } else if (beta && dtype && !is_zero(beta, *dtype)) {
    add_input(scope, result, "C");
  }
  add_output(scope, result);
}

}  // namespace

cudaDataType scale_type_of(cublasComputeType_t compute, cudaDataType result) {
  switch (compute) {
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC:
      return CUDA_R_16F;
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC:
      return CUDA_R_32I;
    default:
      return result == CUDA_R_64F || result == CUDA_C_64F || result == CUDA_C_32F ? result : CUDA_R_32F;
  }
}

void watch_gemm(Call& call, cublasHandle_t handle, const ProductShape& shape, const Matrix& a,
                const Matrix& b, const void* beta, cudaDataType beta_type, const Matrix& c) {
  std::optional<WorkScope> scope = begin_work(call, handle);
  if (!scope) return;
  add_input(*scope, tensor_of(a, shape.m, shape.k, shape.a_operation, shape.batches), "A");
  add_input(*scope, tensor_of(b, shape.k, shape.n, shape.b_operation, shape.batches), "B");
  add_result(call, handle, *scope, tensor_of(c, shape.m, shape.n, CUBLAS_OP_N, shape.batches), beta,
             beta_type);
  forward_library_call(call, {&*scope, 1});
}

void watch_gemv(Call& call, cublasHandle_t handle, cublasOperation_t operation, int64_t m, int64_t n,
                const Matrix& a, const Matrix& x, const void* beta, const Matrix& y) {
  // With no rows or no columns the call returns at once, and leaves y as it was.
  std::optional<WorkScope> scope = m > 0 && n > 0 ? begin_work(call, handle) : std::nullopt;
  if (!scope) return;
  if (operation != CUBLAS_OP_N) std::swap(m, n);
  add_input(*scope, tensor_of(a, m, n, operation, 1), "A");
  add_input(*scope, tensor_of(x, n), "x");
  add_result(call, handle, *scope, tensor_of(y, m), beta, y.type);
  forward_library_call(call, {&*scope, 1});
}

void watch_batched_gemm(Call& call, cublasHandle_t handle) {
  std::optional<WorkScope> scope = begin_work(call, handle);
  if (!scope) return;
  scope->note_gap("its matrices are listed in device memory");
  forward_library_call(call, {&*scope, 1});
}

}  // namespace nanwatch
