// How large the outputs of PyTorch's simplest operators can be. Matrix products, convolutions and attention
// are left out on purpose: their kernels are intricate enough to have faults, and their scans anchor the
// rest.
#pragma once

#include <string_view>

#include "lineage/ceiling.h"

namespace nanwatch::torch {

struct GrowthRule {
  Growth::Kind kind = Growth::Kind::unknown;
  Growth::Reach reach = Growth::Reach::whole;
  bool takes_indices = false;  // its tensors of integers only pick elements
  bool accumulates = false;    // an output element may be a sum over a whole input
  bool divides_by_number = false;
  double factor = 1;
};

// `name` has no prefix and no trailing underscore.
GrowthRule growth_rule_of(std::string_view name, std::string_view overload);

// What the arguments of one call hold, other than floats on the GPU.
struct Operands {
  double largest_number = 0;
  double divisor = 0;  // its second argument, if that is a number
  bool has_integers = false;
  bool has_unread = false;  // or a number that is not finite
  bool accumulates = false;
  double most_elements = 0;  // no output element sums more than this many
};

Growth growth_of(const GrowthRule& rule, const Operands& operands);

}  // namespace nanwatch::torch
