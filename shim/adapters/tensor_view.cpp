#include "adapters/tensor_view.h"

namespace nanwatch {
namespace {

bool has_elements(const void* data, std::span<const int64_t> sizes) {
  return data && std::ranges::all_of(sizes, [](int64_t size) { return size > 0; });
}

}  // namespace

std::optional<TensorView> TensorView::row_major(const void* data, DType dtype,
                                                std::span<const int64_t> sizes) {
  if (!has_elements(data, sizes)) return std::nullopt;
  std::array<int64_t, Shape::kMaxRank> strides{};
  int64_t numel = 1;
  for (size_t axis = sizes.size(); axis-- > 0; numel *= sizes[axis]) {
    if (axis < strides.size()) strides[axis] = numel;
  }
  const bool fits = sizes.size() <= strides.size();
  return TensorView{View::dense(reinterpret_cast<uintptr_t>(data), dtype, numel),
                    fits ? Shape::of(sizes, std::span(strides).first(sizes.size())) : Shape{}};
}

std::optional<TensorView> TensorView::strided(const void* data, DType dtype, std::span<const int64_t> sizes,
                                              std::span<const int64_t> strides) {
  if (!has_elements(data, sizes)) return std::nullopt;
  const std::optional<View> view = View::strided(reinterpret_cast<uintptr_t>(data), dtype, sizes, strides);
  if (!view) return std::nullopt;
  return TensorView{*view, Shape::of(sizes, strides)};
}

}  // namespace nanwatch
