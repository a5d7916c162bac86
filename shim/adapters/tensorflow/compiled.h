// A function that XLA has compiled is one operator here, whose kernels are the XLA adapter's to check. Its
// loss and its weights are judged from outside, once it has been enqueued.
#pragma once

#include <optional>
#include <vector>

#include "adapters/tensorflow/context.h"
#include "adapters/tensorflow/tensors.h"
#include "engine/engine.h"

namespace nanwatch::tensorflow {

// What a function does for training, as far as its arguments and results show it.
struct TrainingPlan {
  bool has_backward = false;
  bool has_optimizer = false;
  StackId loss_stack = 0;
  size_t argument_count = 0;
  // Positions among the arguments.
  std::vector<int> loss_trackers;  // variables that the loss is added to, as Keras's metric is
  std::vector<int> written;
  std::vector<int> statistics;
  std::optional<int> scale;
  // And among the results.
  std::vector<int> loss_results;
};

TrainingPlan plan_of(std::string_view function);

// One run of such a function.
class CompiledCall {
 public:
  // Before it is enqueued.
  CompiledCall(Engine& engine, const TrainingPlan& plan, Arguments arguments);
  // After that, while its arguments are still there.
  void finish(Engine& engine);

 private:
  const Variable* variable_at(int position) const;
  void observe_weights(Engine& engine);

  const TrainingPlan& plan_;
  Arguments arguments_;
  StreamRef stream_;
  WorkSite site_;
  std::optional<WorkScope> scale_;  // reads the scale before the step, and is judged after it
};

}  // namespace nanwatch::tensorflow
