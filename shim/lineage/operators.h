// What lineage needs to know about an operator, by its name. An unknown name has no special traits.
#pragma once

#include <cstdint>
#include <string_view>

namespace nanwatch {

struct OperatorTraits {
  enum class Family : uint8_t {
    other,
    multiply,
    divide,
    power,
    exponential,
    logarithm,
    root,
    inverse_root,
    bounded_domain,  // acos and its like
    softmax,
    undefined,     // PyTorch fills in NaN where there is no answer
    unscale,       // GradScaler looks at the gradients
    update_scale,  // and acts on what it saw
  };

  Family family = Family::other;
  int8_t divisor = -1;         // the argument that it divides by
  int8_t addends = 0;          // how many of its first arguments are only broadcast and added
  bool is_built_in = false;    // the framework's own, so that these traits say all that is special about it
  bool is_pointwise = false;   // each output element depends on one element of each input
  bool has_lanes = false;      // it treats lists of tensors, one by one
  bool ignores_first = false;  // its first argument gives only a shape, or is overwritten unread
  bool decides = false;        // it turns values into positions
  bool refuses_nan = false;    // a NaN in its first argument trips an assertion on the device
  bool may_assert = false;
  bool is_whole = false;            // the operators that it calls pass through non-finite values on purpose
  bool returns_scratch = false;     // after its first result
  bool updates_statistics = false;  // of batch norm, without saying so in its schema
  bool is_statistic = false;        // it has no answer for too few elements
  bool is_copy = false;
  bool only_allocates = false;
};

// `name` as the framework gives it (aten::div_), with its overload (Tensor).
OperatorTraits traits_of(std::string_view name, std::string_view overload);

}  // namespace nanwatch
