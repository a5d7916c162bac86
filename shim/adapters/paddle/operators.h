// What each of Paddle's kernels does, by its name.
#pragma once

#include <string_view>

#include "adapters/arithmetic.h"

namespace nanwatch::paddle {

// Positions count a kernel's tensors, where a list is one.
struct OperatorFacts {
  Arithmetic arithmetic;
  std::string_view forward_name;  // the same for an operator and its gradient
  int attention_mask = -1;
  int first_scratch_output = INT32_MAX;  // from here on they hold nothing for the user, and may be unwritten
  bool is_left_to_others = false;        // it only copies or communicates, which the driver and NCCL show
  bool only_allocates = false;
  bool only_views = false;  // it gives a view of its input, if its kernel is one that takes strides
  bool may_share_input = false;
  bool writes_constants = false;  // it computes nothing, so what it adds was put there on purpose
  bool ignores_first = false;     // the values of its first input do not matter
  bool has_lanes = false;
  bool decides = false;
  bool reaches_host = false;
  bool updates_parameter = false;   // its first output
  bool updates_statistics = false;  // its second and third, unless its flags say that it is not training
  bool is_gradient = false;
  bool is_differentiated_by_result = false;  // its gradient takes its output first, and not its input
};

// `kernel` must be interned.
OperatorFacts facts_of(std::string_view kernel);

}  // namespace nanwatch::paddle
