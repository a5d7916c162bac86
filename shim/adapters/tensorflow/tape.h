// Follows GradientTape: its loss, the variables that it trains, and the operator whose gradient it is at.
#pragma once

#include "adapters/tensorflow/callers.h"

namespace nanwatch::tensorflow {

// As read_caller(), with the forward operator if a gradient is being computed.
Caller current_caller();

// The stack that stands for the operator.
inline StackId line_of(const Caller& caller) {
  return caller.forward_stack != 0 && !caller.has_own_gradient ? caller.forward_stack : caller.stack;
}

}  // namespace nanwatch::tensorflow
