#include "memory/view.h"

#include <utility>

namespace nanwatch {

std::optional<View> View::strided(uint64_t address, DType dtype, std::span<const int64_t> sizes,
                                  std::span<const int64_t> strides) {
  if (std::ranges::any_of(sizes, [](int64_t size) { return size <= 0; })) return dense(address, dtype, 0);

  // Each dimension kept has at least two elements, so a tensor that exists has fewer than 64.
  std::array<std::pair<uint64_t, uint64_t>, 64> by_stride;
  size_t count = 0;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (sizes[dim] == 1 || strides[dim] == 0) continue;
    if (strides[dim] < 0 || count == by_stride.size()) return std::nullopt;
    by_stride[count++] = {strides[dim], sizes[dim]};
  }
  if (count == 0) return dense(address, dtype, 1);
  std::sort(by_stride.begin(), by_stride.begin() + count);

  View view{address, dtype, 0};
  for (const auto& [stride, size] : std::span(by_stride.data(), count)) {
    const int last = view.rank - 1;
    if (last >= 0 && stride == view.strides[last] * view.sizes[last]) {
      view.sizes[last] *= size;
      continue;
    }
    if (view.rank == kMaxRank) return std::nullopt;
    view.sizes[view.rank] = size;
    view.strides[view.rank++] = stride;
  }
  return view;
}

uint64_t View::numel() const {
  uint64_t count = 1;
  for (int dim = 0; dim < rank; ++dim) count *= sizes[dim];
  return count;
}

uint64_t View::address_of(uint64_t element) const {
  uint64_t offset = 0;
  for (int dim = 0; dim < rank && element > 0; ++dim) {
    offset += element % sizes[dim] * strides[dim];
    element /= sizes[dim];
  }
  return address + offset * info(dtype).bytes;
}

Range View::span() const {
  if (numel() == 0) return {address, address};
  uint64_t last = 0;
  for (int dim = 0; dim < rank; ++dim) last += (sizes[dim] - 1) * strides[dim];
  return {address, address + (last + 1) * info(dtype).bytes};
}

}  // namespace nanwatch
