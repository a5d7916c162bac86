#include "adapters/cublas/cublas.h"
#include "adapters/library_call.h"
#include "adapters/library_types.h"

namespace nanwatch {
namespace {

// Reads the attributes of one descriptor. One that cannot be read is zero.
template <class Handle, class Attribute>
struct Attributes {
  cublasStatus_t (*query)(Handle, Attribute, void*, size_t, size_t*);
  Handle handle;

  template <class Version>
  Version get(Attribute attribute) const {
    Version value{};
    size_t written = 0;
    query(handle, attribute, static_cast<void*>(&value), sizeof value, &written);
    return value;
  }
};

using Layout = Attributes<cublasLtMatrixLayout_t, cublasLtMatrixLayoutAttribute_t>;
using Description = Attributes<cublasLtMatmulDesc_t, cublasLtMatmulDescAttributes_t>;

// Nothing for the tiled orders, planar complex numbers and arrays of pointers.
std::optional<LibraryTensor> tensor_in_layout(const Layout& layout, const void* data) {
  const auto order = layout.get<int32_t>(CUBLASLT_MATRIX_LAYOUT_ORDER);
  if ((order != CUBLASLT_ORDER_COL && order != CUBLASLT_ORDER_ROW) ||
      layout.get<int64_t>(CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET) != 0 ||
      layout.get<uint32_t>(CUBLASLT_MATRIX_LAYOUT_BATCH_MODE) != CUBLASLT_BATCH_MODE_STRIDED) {
    return std::nullopt;
  }
  LibraryTensor operand{
      data,
      dtype_of(layout.get<cudaDataType>(CUBLASLT_MATRIX_LAYOUT_TYPE)),
      {layout.get<int64_t>(CUBLASLT_MATRIX_LAYOUT_ROWS), layout.get<int64_t>(CUBLASLT_MATRIX_LAYOUT_COLS)},
      {1, layout.get<int64_t>(CUBLASLT_MATRIX_LAYOUT_LD)}};
  if (order == CUBLASLT_ORDER_ROW) std::swap(operand.strides[0], operand.strides[1]);
  if (const auto batches = layout.get<int32_t>(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT); batches > 1) {
    operand.sizes.insert(operand.sizes.begin(), batches);
    operand.strides.insert(operand.strides.begin(),
                           layout.get<int64_t>(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET));
  }
  return operand;
}

void add_epilogue(WorkScope& scope, const Description& description, const LibraryTensor& result) {
  const auto epilogue = description.get<uint32_t>(CUBLASLT_MATMUL_DESC_EPILOGUE);
  const uint32_t activation = epilogue & ~CUBLASLT_EPILOGUE_BIAS;
  if (activation != 0 && activation != CUBLASLT_EPILOGUE_DEFAULT && activation != CUBLASLT_EPILOGUE_RELU &&
      activation != CUBLASLT_EPILOGUE_GELU) {
    scope.note_gap("its epilogue has outputs of its own");
    scope.work().inputs_unknown = true;
    return;
  }
  if (!(epilogue & CUBLASLT_EPILOGUE_BIAS)) return;
  const auto type = description.get<int32_t>(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE);
  const std::optional<DType> dtype = type < 0 ? result.dtype : dtype_of(static_cast<cudaDataType>(type));
  // The default type of a bias beside 8-bit results depends on the other operands.
  if (!dtype || info(*dtype).bytes == 1) {
    scope.work().inputs_unknown = true;
    return;
  }
  const int64_t rows = result.sizes[result.sizes.size() - 2];
  add_input(scope, {description.get<const void*>(CUBLASLT_MATMUL_DESC_BIAS_POINTER), dtype, {rows}, {1}},
            "bias");
}

}  // namespace

void on_lt_matmul(Call& call, cublasLtHandle_t, cublasLtMatmulDesc_t handle, const void* /*alpha*/,
                  const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
                  cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
                  cublasLtMatrixLayout_t c_layout, void* d, cublasLtMatrixLayout_t d_layout,
                  const cublasLtMatmulAlgo_t*, void* /*workspace*/, size_t, cudaStream_t stream) {
  if (!handle || !a_layout || !b_layout || !d_layout || !needs_describing(call)) return;
  const auto of_layout = NANWATCH_SIBLING(call, cublasLtMatrixLayoutGetAttribute);
  const Description description{NANWATCH_SIBLING(call, cublasLtMatmulDescGetAttribute), handle};
  std::optional<WorkScope> scope =
      of_layout && description.query ? begin_library_work(call, stream) : std::nullopt;
  if (!scope) return;

  const auto read = [&](const void* data, cublasLtMatrixLayout_t layout, std::string_view name) {
    const std::optional<LibraryTensor> operand = tensor_in_layout({of_layout, layout}, data);
    scope->work().inputs_unknown |= !operand;
    if (operand) add_input(*scope, *operand, name);
  };
  read(a, a_layout, "A");
  read(b, b_layout, "B");
  const auto mode = description.get<int32_t>(CUBLASLT_MATMUL_DESC_POINTER_MODE);
  const std::optional<DType> scale = dtype_of(description.get<cudaDataType>(CUBLASLT_MATMUL_DESC_SCALE_TYPE));
  scope->work().inputs_unknown |= mode != CUBLASLT_POINTER_MODE_HOST;
  if (mode == CUBLASLT_POINTER_MODE_HOST && beta && scale && c_layout && !is_zero(beta, *scale))
    read(c, c_layout, "C");

  if (const std::optional<LibraryTensor> result = tensor_in_layout({of_layout, d_layout}, d)) {
    add_output(*scope, *result);
    add_epilogue(*scope, description, *result);
  } else {
    scope->note_gap(kWritesUnscannableLayout);
  }
  forward_library_call(call, {&*scope, 1});
}

}  // namespace nanwatch
