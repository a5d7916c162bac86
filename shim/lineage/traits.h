// What an adapter can tell lineage about an operator, in no framework's terms. The defaults claim nothing.
#pragma once

#include <cstdint>
#include <string_view>

namespace nanwatch {

struct Traits {
  // The arithmetic that it does, from which the likely reason for a birth is worked out.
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
    undefined,  // it fills in NaN where there is no answer, as for the mean of nothing
  };

  // Its part in the dynamic loss scaling of mixed-precision training.
  enum class ScalerPart : uint8_t {
    none,
    checks_gradients,  // its inputs are the scaled gradients
    updates_scale,     // its inputs have the roles `scale` and `overflow_flag`
  };

  Family family = Family::other;
  ScalerPart scaler_part = ScalerPart::none;
  bool is_fully_described = false;  // these traits say all that is special about it
  bool is_pointwise = false;        // each output element depends on one element of each input
  bool has_addends = false;         // some of its arguments are only broadcast and added
  bool refuses_nan = false;         // a NaN in its input trips an assertion on the device
  std::string_view scaler;          // with a ScalerPart: what users know the loss scaler as
};

}  // namespace nanwatch
