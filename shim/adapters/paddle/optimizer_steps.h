// An optimizer runs a kernel for each parameter, and nothing marks the last one. So a step ends with the
// first thing that the thread does once the optimizer's Python method has returned.
#pragma once

#include <string_view>

#include "engine/engine.h"

namespace nanwatch::paddle {

class OptimizerSteps {
 public:
  // Before each eager operator, each read of a tensor and each backward pass.
  void note_activity(Engine& engine);
  // Such as Adam.step, as of the last activity. Empty outside an optimizer.
  std::string_view running() const { return name_; }

  // A graph's operators run on the executor's own threads, and its step ends with its run.
  static void note_update_in_graph();
  static void end_step_of_graph(Engine& engine);

 private:
  uintptr_t optimizer_ = 0;  // the object whose step has yet to be ended
  std::string_view name_;
};

}  // namespace nanwatch::paddle
