#include "adapters/tensorflow/callers.h"

#include "adapters/tensorflow/source_maps.h"
#include "base/cache.h"

namespace nanwatch::tensorflow {
namespace {

using Purpose = Caller::Purpose;

constinit Cache<Caller, 2048, 8> known_callers;

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool is_of_an_optimizer(const Frame& frame) {
  return !frame.is_user && (has(frame.file, "/optimizers/") || frame.file.ends_with("optimizer.py"));
}

Purpose purpose_of(const Frame& frame) {
  if (frame.function == "reduce_logsumexp" && !frame.is_user) return Purpose::sums_exponentials;
  if (frame.file.ends_with("/batch_normalization.py") && frame.function == "call")
    return Purpose::keeps_statistics;
  if (!frame.file.ends_with("/loss_scale_optimizer.py")) return Purpose::other;
  if (frame.function == "scale_loss") return Purpose::scales_loss;
  if (frame.function == "check_finite") return Purpose::checks_gradients;
  return frame.function.ends_with("handle_non_finite_grads") ? Purpose::skips_step : Purpose::other;
}

Caller caller_with(StackId stack) {
  std::vector<Frame> frames = resolve_stack(stack).python;
  if (undo_autograph(frames)) {
    stack = intern_python_stack(std::move(frames));
    frames = resolve_stack(stack).python;
  }
  Caller caller{stack};
  bool has_passed_user = false;
  for (const Frame& frame : frames) {
    if (caller.purpose == Purpose::other) caller.purpose = purpose_of(frame);
    has_passed_user |= frame.is_user;
    caller.is_in_layer |= frame.function == "__call__" && frame.file.ends_with("/layers/layer.py");
    const bool is_symbolic = frame.function == "_GradientsHelper";
    if (is_symbolic || frame.function == "imperative_grad") {
      caller.phase = Phase::backward;
      caller.is_in_tf_gradients = is_symbolic;
      caller.has_own_gradient = has_passed_user;
      break;
    }
    if (!is_of_an_optimizer(frame)) continue;
    caller.builds_optimizer |= frame.function == "build";
    if (has(frame.function, "apply") || has(frame.function, "update_step")) caller.phase = Phase::optimizer;
  }
  return caller;
}

}  // namespace

Caller read_caller() {
  const StackId stack = capture_python_stack();
  if (!runs_python()) return {stack};
  if (const std::optional<Caller> known = known_callers.find(key_of_address(stack))) return *known;
  const Caller caller = caller_with(stack);
  known_callers.store(key_of_address(stack), caller);
  return caller;
}

}  // namespace nanwatch::tensorflow
