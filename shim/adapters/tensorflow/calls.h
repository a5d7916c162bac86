// Every eager operator and every call of a tf.function passes through TFE_Execute. The work itself may run on
// TensorFlow's own threads, while the caller waits.
#pragma once

#include <optional>

#include "adapters/tensorflow/callers.h"

namespace nanwatch::tensorflow {

struct EagerCall {
  std::string_view name;  // of the operator or the function; it lasts as long as the call
  Caller caller;

  bool is_of_a_function() const { return name.starts_with("__"); }
};

// The one that this thread is in. Null on TensorFlow's own threads.
const EagerCall* own_call();

// Who is waiting for work of that operator or function. Nothing if nobody is, or if several lines are.
std::optional<Caller> caller_waiting_for(std::string_view name);

}  // namespace nanwatch::tensorflow
