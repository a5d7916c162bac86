// What an operator's results mean for training, whether or not it launched anything.
#include "adapters/tensorflow/operator.h"
#include "adapters/tensorflow/training.h"
#include "engine/sites.h"
#include "engine/transfers.h"

namespace nanwatch::tensorflow {

WorkSite Operator::site_on(Engine& engine, const StreamRef& stream) const {
  WorkSite site = engine.sites().blank(stream.device());
  if (engine.config().stack_height != 0) locate(kernel_, caller_, site);
  site.op = kernel_.type;
  return site;
}

void Operator::judge_results(Engine& engine) const {
  if (arguments_.has_failed() || kernel_.facts.kind == OperatorFacts::Kind::routes) return;
  if (const std::optional<Loss> loss = kernel_.node ? kernel_.node->loss : std::nullopt;
      loss && arguments_.output(loss->output) && arguments_.is_output_on_device(loss->output)) {
    const StreamRef stream = stream_of(engine, arguments_);
    observe(engine, stream, Work::Kind::loss, site_of_loss(engine, stream.device(), loss->stack),
            arguments_.output(loss->output));
  }
  if (kernel_.facts.writes_variables()) {
    judge_write(engine);
  } else if (kernel_.type == "VarHandleOp") {
    forget_weight(variable_in(arguments_.output(0)));
  } else if (kernel_.type == "ReadVariableOp" && caller_.purpose == Caller::Purpose::skips_step) {
    judge_skipped_step(engine);
  } else if (kernel_.type == "_EagerConst") {
    note_number(engine);
  }
}

void Operator::judge_write(Engine& engine) const {
  const bool is_replaced = kernel_.facts.variables == OperatorFacts::Variables::replaced;
  if (is_replaced) learn_variables(arguments_.input(0), arguments_.input(1));
  const Output::State state = state_of(variable_in(arguments_.input(0)));
  if (state == Output::State::none || caller_.builds_optimizer) return;
  // Grappler may have folded the whole backward pass.
  if (kernel_.node && kernel_.node->is_beside_a_tape) note_backward_pass(engine);
  if (state == Output::State::parameter)
    note_update(kernel_.facts.is_optimizer || caller_.phase == Phase::optimizer);
  // The variable takes over the value's buffer, so no work has written it.
  if (!is_replaced || !floats_in(arguments_.input(1))) return;
  const StreamRef stream = stream_of(engine, arguments_);
  observe(engine, stream, Work::Kind::state, site_on(engine, stream), arguments_.input(1));
}

// LossScaleOptimizer has read its scale in order to halve it.
void Operator::judge_skipped_step(Engine& engine) const {
  const std::optional<TensorView> scale = floats_in(arguments_.output(0));
  const StreamRef stream = stream_of(engine, arguments_);
  if (!scale || !is_checked(engine, stream)) return;
  WorkScope scope = engine.begin(stream, site_on(engine, stream));
  describe_scale(scope.work(), *scale);
  // With a result to wait for, it is judged after the operators that checked the gradients.
  scope.work().inputs.front().is_distrusted = true;
  scope.start();
  scope.end();
}

// A Python number comes from the host as any data does, but an infinite one is meant.
void Operator::note_number(Engine& engine) const {
  const std::optional<TensorView> number = floats_in(arguments_.output(0));
  if (!number || number->view.numel() != 1 || arguments_.is_on_cpu() || !engine.config().devices.gpu) return;
  WorkSite site = site_on(engine, {});
  site.op = "Const";
  engine.transfers().note_arrival({}, {{number->view.address}, {}, number->view.span().bytes()},
                                  Cause::constant, site);
}

}  // namespace nanwatch::tensorflow
