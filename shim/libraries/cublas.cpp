#include "libraries/cublas.h"

#include <cstdlib>

#include "libraries/scalars.h"
#include "watch/library_work.h"

namespace nanwatch {
namespace {

std::optional<LibraryWork> work_of(Call& call, cublasHandle_t handle) {
  if (!handle || !LibraryWork::is_wanted(call)) return std::nullopt;
  const auto get_stream = NANWATCH_SIBLING(call, cublasGetStream_v2);
  cudaStream_t stream = nullptr;
  if (!get_stream || get_stream(handle, &stream) != CUBLAS_STATUS_SUCCESS) return std::nullopt;
  return LibraryWork::on(call, stream);
}

// `rows` and `columns` are those after the operation. Storage is by columns.
Operand operand_of(const Matrix& matrix, int64_t rows, int64_t columns, cublasOperation_t operation,
                   int64_t batches) {
  Operand operand{matrix.data, dtype_of(matrix.type), {rows, columns}, {1, matrix.leading}};
  if (operation != CUBLAS_OP_N) std::swap(operand.strides[0], operand.strides[1]);
  if (batches != 1) {
    operand.sizes.insert(operand.sizes.begin(), batches);
    operand.strides.insert(operand.strides.begin(), matrix.batch_stride);
  }
  return operand;
}

// A negative step runs backwards over the same elements.
Operand operand_of(const Matrix& vector, int64_t length) {
  return {vector.data, dtype_of(vector.type), {length}, {std::abs(vector.leading)}};
}

// The result is read only if beta is not zero, and a beta on the device cannot be asked.
void add_result(Call& call, cublasHandle_t handle, LibraryWork& work, const Operand& result, const void* beta,
                cudaDataType beta_type) {
  const auto get_mode = NANWATCH_SIBLING(call, cublasGetPointerMode_v2);
  cublasPointerMode_t mode = CUBLAS_POINTER_MODE_DEVICE;
  if (get_mode) get_mode(handle, &mode);
  const std::optional<DType> dtype = dtype_of(beta_type);
  if (mode != CUBLAS_POINTER_MODE_HOST) {
    work.work.inputs_unknown = true;
  } else if (beta && dtype && !is_zero(beta, *dtype)) {
    work.reads(result, "C");
  }
  work.writes(result);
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
  std::optional<LibraryWork> work = work_of(call, handle);
  if (!work) return;
  work->reads(operand_of(a, shape.m, shape.k, shape.a_operation, shape.batches), "A");
  work->reads(operand_of(b, shape.k, shape.n, shape.b_operation, shape.batches), "B");
  add_result(call, handle, *work, operand_of(c, shape.m, shape.n, CUBLAS_OP_N, shape.batches), beta,
             beta_type);
  watch_library_work(call, {&*work, 1});
}

void watch_gemv(Call& call, cublasHandle_t handle, cublasOperation_t operation, int64_t m, int64_t n,
                const Matrix& a, const Matrix& x, const void* beta, const Matrix& y) {
  // With no rows or no columns the call returns at once, and leaves y as it was.
  std::optional<LibraryWork> work = m > 0 && n > 0 ? work_of(call, handle) : std::nullopt;
  if (!work) return;
  if (operation != CUBLAS_OP_N) std::swap(m, n);
  work->reads(operand_of(a, m, n, operation, 1), "A");
  work->reads(operand_of(x, n), "x");
  add_result(call, handle, *work, operand_of(y, m), beta, y.type);
  watch_library_work(call, {&*work, 1});
}

void watch_batched_gemm(Call& call, cublasHandle_t handle) {
  std::optional<LibraryWork> work = work_of(call, handle);
  if (!work) return;
  work->gap = "its matrices are listed in device memory";
  watch_library_work(call, {&*work, 1});
}

}  // namespace nanwatch
