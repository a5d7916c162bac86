// The rules that cuDNN's batch norm holds its arguments to, and does not name when it refuses them.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "failures/refusals.h"
#include "kernels/dtype.h"

namespace nanwatch {

struct BatchNormCall {
  enum class Direction : uint8_t { inference, training, backward };
  enum class Mode : uint8_t { per_activation, spatial, spatial_persistent };  // in cuDNN's order

  struct Tensor {
    enum class Role : uint8_t { data, channels, optional };  // the last is per channel too, and may be null

    std::string_view name;
    Role role = Role::data;
    bool has_pointer = true;
    std::optional<DType> dtype;  // nothing for integers
    std::vector<int64_t> sizes;  // empty if its descriptor is null or was never set
    std::vector<int64_t> strides;
  };

  Direction direction = Direction::inference;
  Mode mode = Mode::spatial;
  bool is_fused = false;
  double epsilon = 0;
  std::vector<Tensor> tensors;  // x first
};

// The cause is left empty if no rule is broken.
Diagnosis explain(const BatchNormCall& call);

// For a tensor descriptor that was refused.
Diagnosis explain_refused_shape(const std::vector<int64_t>& sizes);

}  // namespace nanwatch
