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
    remainder,
    product,            // of any number of factors
    spread,             // a variance or a standard deviation
    mean_over_targets,  // a loss that may ignore some of them
    alignment,          // CTC and its like
    determinant,        // its logarithm
    weight_norm,
    undefined,  // it fills in NaN where there is no answer, as for the mean of nothing
  };

  // What it does with the values that it reads.
  enum class Use : uint8_t {
    computes,
    moves,     // it copies, joins or picks them unchanged
    selects,   // the same by a condition, as `where` does
    sorts,     // into a full order, with NaN at one end
    tests,     // it asks whether they are NaN or finite, or passes over those that are not
    compares,  // by size, or in some other way that gives only integers
    casts_to_integer,
  };

  // Its part in the dynamic loss scaling of mixed-precision training.
  enum class ScalerPart : uint8_t {
    none,
    sets_up,           // it makes the first scale, before any backward pass
    checks_gradients,  // its inputs are the scaled gradients
    updates_scale,     // its inputs have the roles `scale` and `overflow_flag`
  };

  Family family = Family::other;
  Use use = Use::computes;
  ScalerPart scaler_part = ScalerPart::none;
  bool is_fully_described = false;  // these traits say all that is special about it
  bool is_pointwise = false;        // each output element depends on one element of each input
  bool has_addends = false;         // some of its arguments are only broadcast and added
  bool refuses_nan = false;         // a NaN in its input trips an assertion on the device
  bool passes_over_nan = false;     // as nanmean does, whose own NaN says that nothing was left
  std::string_view scaler;          // with a ScalerPart: what users know the loss scaler as
};

// What an input is to its operator.
enum class InputRole : uint8_t {
  plain,
  divisor,
  addend,          // it is broadcast and added, so its Inf keeps its sign and spreads no further
  attention_mask,  // its Inf ends in a softmax
  variance,        // its root is taken
  scale,           // a loss scaler's, before its update
  overflow_flag,   // not zero if the scaler has found a NaN or an Inf
  differentiable,  // on its way to the host: a backward pass could still start from it
};

}  // namespace nanwatch
