// What is special about each of TensorFlow's operators, by its type.
#pragma once

#include <string_view>

#include "adapters/arithmetic.h"

namespace nanwatch::tensorflow {

struct OperatorFacts {
  enum class Kind : uint8_t {
    computes,
    aliases,  // its results share their buffers with its arguments, unless it launches something
    routes,   // control flow and transfers, whose arguments may be missing and whose copies stand alone
    calls,    // a function, which XLA may have compiled, or Python
  };
  enum class Variables : uint8_t { none, read, updated, replaced };

  Kind kind = Kind::computes;
  Variables variables = Variables::none;  // what it does with those among its inputs
  Arithmetic arithmetic;
  bool decides = false;         // it turns its first input into positions
  bool is_optimizer = false;    // one of the fused updates
  bool moves_elements = false;  // of TensorLists, which it reads or writes whole
  bool only_allocates = false;  // its output may hold anything
  bool may_be_batched = false;  // it overwrites nothing but an input whose buffer it takes over
  uint8_t results = UINT8_MAX;  // outputs after these are scratch space

  bool writes_variables() const {
    return variables == Variables::updated || variables == Variables::replaced;
  }
};

// On some processors TensorFlow swaps an operator for oneDNN's, such as Softmax for _MklSoftmax.
std::string_view type_before_onednn(std::string_view type);

OperatorFacts facts_of(std::string_view type);

// Where the non-finite values of a constant come from, if Grappler has folded a node of that type into it.
Cause cause_of_folded(std::string_view type);

}  // namespace nanwatch::tensorflow
