// An array that is passed to a kernel together with its dimensions, as CuPy's and Numba's are.
#pragma once

#include <optional>
#include <span>

#include "adapters/tensor_view.h"
#include "outputs/access.h"

namespace nanwatch {

struct StridedArray {
  uint64_t data = 0;
  std::optional<DType> dtype;  // nothing for integers
  int64_t element_bytes = 0;
  std::span<const int64_t> sizes;
  std::span<const int64_t> strides;  // in bytes, and of either sign

  // Whether these can be an array of so many elements.
  bool is_consistent(int64_t numel) const;

  // The rest is for an array that is consistent.

  // From its first byte to its last. Empty if it has no elements.
  Range span() const;
  // Nothing for integers, or if no View can describe it.
  std::optional<TensorView> tensor() const;

  // A read or a write of some of its elements.
  Access any_part(bool is_write) const;
  // What a kernel's PTX says of an access, together with what is known of the array.
  Access refine(const Access& access) const;
};

}  // namespace nanwatch
