// What the Python stack tells about an operator that is being run eagerly, or added to a graph.
#pragma once

#include <string_view>

#include "lineage/work_site.h"

namespace nanwatch::tensorflow {

struct Caller {
  // Which part of TensorFlow or Keras is asking.
  enum class Purpose : uint8_t {
    other,
    sums_exponentials,  // reduce_logsumexp
    keeps_statistics,   // batch normalisation
    scales_loss,        // this and the next two are LossScaleOptimizer's
    checks_gradients,
    skips_step,
  };

  StackId stack = 0;  // in the user's own lines, where AutoGraph has rewritten them
  Phase phase = Phase::forward;
  Purpose purpose = Purpose::other;
  bool is_in_tf_gradients = false;  // and not in a tape's
  bool has_own_gradient = false;    // the user's own code computes it
  bool builds_optimizer = false;
  bool is_in_layer = false;
  ModuleId layer =
      0;  // of a graph's node: its name scope, if it is in a Keras layer or is the gradient of one

  // For a gradient.
  StackId forward_stack = 0;
  std::string_view formula;  // such as LogGrad
};

// Of this thread, with no forward stack. It may take the GIL, so the thread must hold no lock of
// TensorFlow's.
Caller read_caller();

}  // namespace nanwatch::tensorflow
