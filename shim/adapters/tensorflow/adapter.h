// TensorFlow's adapter. The files beside this one interpose functions of TensorFlow's.
#pragma once

#include "adapters/tensorflow/operator.h"

namespace nanwatch::tensorflow {

OperatorAdapter& operator_adapter();
// The innermost of this thread, or null.
Operator* running_operator();

// Whether this thread is in TensorFlow's own allocator, which retries.
inline constinit thread_local bool is_allocating = false;

}  // namespace nanwatch::tensorflow
