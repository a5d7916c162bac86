// A framework's tensor, as the engine takes it.
#pragma once

#include <optional>
#include <span>

#include "memory/shape.h"
#include "memory/view.h"

namespace nanwatch {

struct TensorView {
  View view;
  Shape shape;

  // With no gaps, and the last dimension running fastest. Nothing if it is null or has no elements.
  static std::optional<TensorView> row_major(const void* data, DType dtype, std::span<const int64_t> sizes);
  // Nothing also where View::strided() gives nothing. The strides are in elements.
  static std::optional<TensorView> strided(const void* data, DType dtype, std::span<const int64_t> sizes,
                                           std::span<const int64_t> strides);
};

}  // namespace nanwatch
