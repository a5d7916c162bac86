#include "libraries/matmul.h"

#include <algorithm>
#include <cmath>

#include "libraries/launcher.h"

namespace simgpu {
namespace {

Tensor batch_of(const Matrix& matrix, int64_t batch, const DeviceMemory& memory) {
  const Tensor& first = matrix.tensor;
  if (!matrix.is_pointer_array) {
    return first.at(static_cast<const std::byte*>(first.data) +
                    batch * matrix.batch_stride * size_of(first.type));
  }
  const auto* pointer = static_cast<const void* const*>(first.data) + batch;
  require(is_accessible(memory, reinterpret_cast<uint64_t>(pointer), sizeof *pointer, false),
          CUDA_ERROR_ILLEGAL_ADDRESS);
  return first.at(*pointer);
}

template <typename T>
std::vector<T> load(const Matrix& matrix, int64_t batch, const DeviceMemory& memory) {
  std::vector<T> values = batch_of(matrix, batch, memory).load<T>(memory);
  if (matrix.conjugated) {
    for (T& value : values) value = Tensor::narrow<T>(std::conj(Number(value)));
  }
  return values;
}

template <typename T>
T load(const Scalar& scalar, const DeviceMemory& memory) {
  return scalar.on_device.data ? scalar.on_device.load<T>(memory)[0] : Tensor::narrow<T>(scalar.value);
}

double activate(Matmul::Activation activation, double x) {
  if (activation == Matmul::Activation::relu) return x < 0 ? 0 : x;
  return 0.5 * x * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
}

// As in BLAS, an operand whose factor is zero is not read, so a NaN in it goes no further.
template <typename T>
void multiply(const Matmul& work, int64_t batch, const DeviceMemory& memory) {
  const int64_t rows = work.d.rows(), columns = work.d.columns(), inner = work.a.columns();
  std::vector<T> result(rows * columns);
  if (const T alpha = load<T>(work.alpha, memory); alpha != T{}) {
    const std::vector<T> a = load<T>(work.a, batch, memory), b = load<T>(work.b, batch, memory);
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t k = 0; k < inner; ++k) {
        for (int64_t j = 0; j < columns; ++j)
          result[i * columns + j] += a[i * inner + k] * b[k * columns + j];
      }
    }
    if (alpha != T{1}) {
      for (T& value : result) value *= alpha;
    }
  }
  if (const T beta = load<T>(work.beta, memory); beta != T{}) {
    const std::vector<T> c = load<T>(work.c, batch, memory);
    for (size_t i = 0; i < result.size(); ++i) result[i] += beta * c[i];
  }
  if (work.bias.data) {
    const std::vector<T> bias = work.bias.load<T>(memory);
    for (size_t i = 0; i < result.size(); ++i) result[i] += bias[i / columns];
  }
  if (work.activation != Matmul::Activation::none) {
    for (T& value : result) value = Tensor::narrow<T>(activate(work.activation, std::real(value)));
  }
  batch_of(work.d, batch, memory).store(memory, result);
}

void require_simulated(cudaDataType type) {
  if (size_of(type) == 0) fail(refuse("a matrix product of this data type", CUBLAS_STATUS_NOT_SUPPORTED));
}

}  // namespace

Matrix Matrix::column_major(const void* data, cudaDataType type, int64_t rows, int64_t columns,
                            int64_t leading, cublasOperation_t operation, int64_t batch_stride) {
  if (operation != CUBLAS_OP_N) {
    require(operation == CUBLAS_OP_T || operation == CUBLAS_OP_C, CUBLAS_STATUS_INVALID_VALUE);
    return column_major(data, type, columns, rows, leading, CUBLAS_OP_N, batch_stride)
        .transposed(operation == CUBLAS_OP_C);
  }
  require(rows >= 0 && columns >= 0 && leading >= std::max<int64_t>(rows, 1), CUBLAS_STATUS_INVALID_VALUE);
  return {{data, type, {rows, columns, 1, 1, 1}, {1, leading}}, batch_stride};
}

Matrix Matrix::column(const void* data, cudaDataType type, int64_t rows, int64_t increment) {
  require(rows >= 0, CUBLAS_STATUS_INVALID_VALUE);
  // With a negative increment the first element is at the highest address.
  const int64_t first = increment < 0 ? (1 - rows) * increment : 0;
  return {
      {static_cast<const std::byte*>(data) + first * size_of(type), type, {rows, 1, 1, 1, 1}, {increment}}};
}

Matrix Matrix::transposed(bool conjugate) const {
  Matrix result = *this;
  std::swap(result.tensor.sizes[0], result.tensor.sizes[1]);
  std::swap(result.tensor.strides[0], result.tensor.strides[1]);
  result.conjugated = conjugate;
  return result;
}

Scalar Scalar::from(const void* pointer, cudaDataType type, bool is_on_device) {
  require(pointer != nullptr, CUBLAS_STATUS_INVALID_VALUE);
  require_simulated(type);
  return is_on_device ? Scalar{0, {pointer, type}} : Scalar{read_number(pointer, type)};
}

void Matmul::submit(CUstream stream) const {
  for (const Matrix* matrix : {&a, &b, &c, &d}) require_simulated(matrix->tensor.type);
  require(batches >= 0 && a.rows() == d.rows() && b.columns() == d.columns() && a.columns() == b.rows() &&
              c.tensor.sizes == d.tensor.sizes,
          CUBLAS_STATUS_INVALID_VALUE);
  if (batches == 0 || d.tensor.count() == 0) return;
  require(launch("blas_kernel", stream, *this) == CUDA_SUCCESS, CUBLAS_STATUS_EXECUTION_FAILED);
}

void Matmul::run(const DeviceMemory& memory) const {
  const auto multiply_batch = d.tensor.type == CUDA_C_64F   ? multiply<std::complex<double>>
                              : d.tensor.type == CUDA_C_32F ? multiply<std::complex<float>>
                              : d.tensor.type == CUDA_R_64F ? multiply<double>
                                                            : multiply<float>;
  for (int64_t batch = 0; batch < batches; ++batch) multiply_batch(*this, batch, memory);
}

}  // namespace simgpu
