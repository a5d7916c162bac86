// An AsyncOpKernel runs in stretches: its ComputeAsync, and then callbacks on other threads once the GPU has
// told it a size or a status. Its outputs are whole only when it calls `done`.
#pragma once

#include <functional>
#include <memory>

#include "adapters/tensorflow/compiled.h"
#include "adapters/tensorflow/operator.h"

namespace nanwatch::tensorflow {

// TensorFlow's std::function has the layout of ours, and each brings its own code.
using Callback = std::function<void()>;

class AsyncOperator : public Progress, public std::enable_shared_from_this<AsyncOperator> {
 public:
  AsyncOperator(const Kernel& kernel, Arguments arguments, bool is_compiled);

  // Runs one stretch of it. `job` is TensorFlow's code.
  void run(const Callback& job);
  // These two give what to call instead.
  Callback continued_by(Callback callback);
  Callback finished_by(Callback done);

  // Its outputs are whole, and its context is still there.
  void finish(Engine& engine);

 private:
  const std::shared_ptr<const Kernel> kernel_;
  const Arguments arguments_;
  const Caller caller_;
  bool is_compiled_;  // and has not begun
  std::optional<CompiledCall> compiled_;
};

}  // namespace nanwatch::tensorflow
