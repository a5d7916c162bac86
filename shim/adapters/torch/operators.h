// What is special about each of PyTorch's operators, by its name. An unknown name has nothing special.
#pragma once

#include <string_view>

#include "adapters/torch/growth.h"
#include "lineage/traits.h"

namespace nanwatch::torch {

struct OperatorFacts {
  Traits traits;
  GrowthRule growth;
  int divisor = -1;            // the argument that it divides by
  int addends = 0;             // how many of its first arguments are only broadcast and added
  bool has_lanes = false;      // it treats lists of tensors, one by one
  bool ignores_first = false;  // its first argument gives only a shape, or is overwritten unread
  bool decides = false;        // it turns values into positions
  bool may_assert = false;
  bool is_atomic = false;           // the operators that it calls pass through non-finite values on purpose
  bool returns_scratch = false;     // after its first result
  bool updates_statistics = false;  // of batch norm, without saying so in its schema
  bool is_statistic = false;        // it has no answer for too few elements
  bool is_copy = false;
  bool is_equality = false;
  bool flattens_batch = false;  // the operator that it calls has the batch and more in its first dimension
  bool is_item = false;         // it hands a tensor's one element to Python
  bool only_allocates = false;
};

// `name` as PyTorch gives it (aten::div_), with its overload (Tensor).
OperatorFacts facts_of(std::string_view name, std::string_view overload);

}  // namespace nanwatch::torch
