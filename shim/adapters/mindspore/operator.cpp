#include "adapters/mindspore/operator.h"

#include "adapters/mindspore/training.h"
#include "engine/sites.h"

namespace nanwatch::mindspore {
namespace {

constexpr int kRunningMean = 3;
constexpr int kRunningVariance = 4;

// A formula may compute its forward operator again, and of the two the compiler may keep only that one.
bool repeats_forward_operator(const Operation& operation) {
  const Source& source = operation.source;
  return source.forward_stack != 0 && source.forward_operator == operation.facts->name &&
         operation.origin.graph_run != 0 && operation.tensors.inputs.size() == 1 &&
         operation.facts->arithmetic.traits.family != Traits::Family::other;
}

Phase phase_of(const Operation& operation) {
  if (operation.source.is_backward) return Phase::backward;
  const bool is_optimizer = operation.facts->writes == OperatorFacts::Writes::weights ||
                            is_in_an_optimizer(operation.source.built_at) ||
                            is_in_an_optimizer(operation.origin.stack);
  return is_optimizer ? Phase::optimizer : Phase::forward;
}

}  // namespace

void Operator::begin(Engine& engine, const OperatorFacts& facts, const Origin& origin,
                     const std::optional<Source>& source, Tensors tensors, bool is_on_cpu) {
  operation_ = {&facts, origin, origin.source ? *origin.source : source.value_or(Source{}),
                std::move(tensors), is_on_cpu};
  if (repeats_forward_operator(operation_)) {
    const StackId forward = operation_.source.forward_stack;
    operation_.source = {
        .built_at = forward, .as_sources = intern_sources({&forward, 1}), .module = operation_.source.module};
  }
  operation_.phase = phase_of(operation_);
  follow_training(engine, operation_);
  start(engine, operator_adapter(), is_on_cpu);
}

bool Operator::annotate(Selection&, WorkSite& site) {
  site.op = operation_.facts->name;
  site.phase = operation_.phase;
  return locate(operation_.origin, operation_.source, site);
}

bool Operator::is_at_escape_point() {
  return operation_.updates_weights || operation_.makes_the_loss || operation_.facts->decides ||
         operation_.facts->writes == OperatorFacts::Writes::statistics;
}

void Operator::describe_inputs(Engine& engine, WorkScope& scope) {
  const OperatorFacts& facts = *operation_.facts;
  Work& work = scope.work();
  work.kind = facts.kind;
  work.traits = facts.arithmetic.traits;
  const std::vector<Tensor>& results = operation_.tensors.outputs;
  if (facts.name == "Cast" && !results.empty() && results.front().holds_whole_numbers)
    work.traits.use = Traits::Use::casts_to_integer;
  // MindSpore captures no CUDA graphs.
  scope.omit_placeholders();
  int position = 0;
  for (const Tensor& tensor : operation_.tensors.inputs) {
    work.inputs_unknown |= tensor.is_unreadable && facts.reads(position);
    if (tensor.floats && facts.reads(position)) {
      work.inputs.push_back({.view = tensor.floats->view,
                             .shape = tensor.floats->shape,
                             .role = facts.arithmetic.role_at(position),
                             .is_overwritten = state_written_at(position).has_value()});
    }
    ++position;
  }
  if (facts.decides && !work.inputs.empty()) {
    engine.observe(scope.stream(), {.kind = Work::Kind::decision,
                                    .site = work.site,
                                    .inputs = {work.inputs.front()},
                                    .traits = work.traits,
                                    .omits_placeholders = true});
  }
}

void Operator::describe_outputs(Engine&, WorkScope& scope) {
  const OperatorFacts& facts = *operation_.facts;
  const Kinds constants{facts.fills, facts.fills, facts.fills};
  std::vector<Output>& outputs = scope.work().outputs;
  const auto add = [&](const Tensor& tensor, Output::State state) {
    outputs.push_back({tensor.floats->view, tensor.floats->shape, kNoLane, state, constants});
  };
  const auto note_unscanned = [&](const Tensor& tensor, bool is_sure) {
    if (scope.stream().is_cpu() || tensor.bytes.empty()) return;
    if (is_sure && tensor.is_unreadable) scope.note_confined_gap(kWritesUnscannableLayout);
    scope.note_untyped_write(tensor.bytes, is_sure ? Cause::unknown : Cause::uninitialised);
  };

  std::vector<Range> overwritten;
  int position = 0;
  for (const Tensor& tensor : operation_.tensors.inputs) {
    const std::optional<Output::State> state = state_written_at(position++);
    if (!state) continue;
    overwritten.push_back(tensor.bytes);
    add(tensor, *state);
  }
  const auto is_an_input = [&](const Tensor& output) {
    return std::ranges::count(operation_.tensors.inputs, output.bytes, &Tensor::bytes) > 0;
  };
  position = 0;
  for (const Tensor& tensor : operation_.tensors.outputs) {
    const bool is_sure = position++ < facts.sure_outputs;
    if (std::ranges::count(overwritten, tensor.bytes) > 0 || (!is_sure && is_an_input(tensor))) continue;
    is_sure&& tensor.floats ? add(tensor, Output::State::none) : note_unscanned(tensor, is_sure);
  }
}

std::optional<Output::State> Operator::state_written_at(int position) const {
  const OperatorFacts& facts = *operation_.facts;
  const std::optional<TensorView>& floats = operation_.tensors.inputs[position].floats;
  if (!floats) return std::nullopt;
  switch (facts.writes) {
    case OperatorFacts::Writes::weights:
      if (position == facts.gradient || (position > 0 && floats->view.numel() == 1)) return std::nullopt;
      return Output::State::parameter;
    case OperatorFacts::Writes::statistics:
      if (position != kRunningMean && position != kRunningVariance) return std::nullopt;
      return Output::State::running_statistics;
    default:
      if (position > 0 || (facts.writes != OperatorFacts::Writes::target && !operation_.updates_weights))
        return std::nullopt;
      return operation_.updates_weights ? Output::State::parameter : Output::State::none;
  }
}

bool locate(const Origin& origin, const Source& source, WorkSite& site) {
  if (origin.stack == 0 && source.built_at == 0) return false;
  site.stack = origin.stack;
  site.module = source.module != 0 ? source.module : origin.module;
  if (!source.is_backward) {
    site.sources = source.as_sources;
    return true;
  }
  site.phase = Phase::backward;
  site.node = source.formula;
  site.forward_stack = source.forward_stack;
  // A gradient is reported at its forward line, unless the user's own code computes it.
  if (source.is_users_code) {
    site.stack = source.built_at;
  } else if (source.forward_stack != 0 && !origin.is_called_back) {
    site.stack = 0;
  }
  return true;
}

}  // namespace nanwatch::mindspore
