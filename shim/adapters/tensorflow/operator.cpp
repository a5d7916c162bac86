#include "adapters/tensorflow/operator.h"

#include "adapters/tensorflow/training.h"
#include "memory/host_scan.h"

namespace nanwatch::tensorflow {
namespace {

using Purpose = Caller::Purpose;
using Variables = OperatorFacts::Variables;

constexpr std::string_view kWritesInside = "it writes into a resource or a variant that cannot be read";

}  // namespace

Caller Operator::caller_of(const Kernel& kernel) {
  if (kernel.node) return kernel.node->caller;
  const Caller waiting = caller_waiting_for(kernel.call).value_or(Caller{});
  // Of a node that was loaded or made by a pass, only the call of its function is known.
  return kernel.is_eager ? waiting : Caller{waiting.stack, waiting.phase};
}

bool Operator::owns_launches() const {
  if (whole_ && whole_->is_done) return false;
  return kernel_.facts.kind == OperatorFacts::Kind::computes ||
         kernel_.facts.kind == OperatorFacts::Kind::aliases;
}

bool Operator::annotate(Selection&, WorkSite& site) {
  if (!owns_launches() && has_called_python()) return false;
  locate(kernel_, caller_, site);
  if (owns_launches()) site.op = kernel_.type;
  return true;
}

bool Operator::is_at_escape_point() {
  if (kernel_.facts.decides || caller_.purpose == Purpose::checks_gradients) return true;
  return kernel_.facts.writes_variables() &&
         state_of(variable_in(arguments_.input(0))) != Output::State::none;
}

void Operator::become_part_of(std::shared_ptr<Progress> whole) {
  whole_ = std::move(whole);
  if (has_launched_) whole_->has_worked = true;
}

void Operator::note_launch() {
  has_launched_ = true;
  if (whole_) whole_->has_worked = true;
  // The kernel holds its variables' locks only now, and may have moved their values since its last launch.
  look_at_variables();
}

void Operator::look_at_variables() {
  if (!kernel_.facts.writes_variables()) return;
  variables_.clear();
  for (int index = 0; index < arguments_.input_count(); ++index) {
    const Variable* const variable = variable_in(arguments_.input(index));
    if (const std::optional<TensorView> value = floats_in(value_of(variable)))
      variables_.push_back({value->view, value->shape, kNoLane, state_of(variable)});
  }
}

void Operator::describe_inputs(Engine& engine, WorkScope& scope) {
  const OperatorFacts& facts = kernel_.facts;
  const bool checks_gradients = caller_.purpose == Purpose::checks_gradients && kernel_.type == "IsFinite";
  scope.work().traits =
      checks_gradients ? scaler_traits(Traits::ScalerPart::checks_gradients) : facts.arithmetic.traits;
  if (facts.decides && arguments_.is_input_on_device(0))
    observe(engine, scope.stream(), Work::Kind::decision, scope.work().site, arguments_.input(0));
  for (int index = 0; index < arguments_.input_count(); ++index) add_input(scope, index);
  // Its sum is zero only over a row that is masked throughout, and then the result is that mask again.
  constants_.neg_inf |= caller_.purpose == Purpose::sums_exponentials && kernel_.type == "Log";
  if (kernel_.type == "Mean" && scope.work().inputs.empty())
    scope.work().traits.family = Traits::Family::undefined;
  if (!facts.may_be_batched || whole_) return;
  scope.allow_batching();
  for (const Input& input : scope.work().inputs) {
    if (input.is_overwritten) scope.note_overwrite(input.view.span());
  }
}

void Operator::add_input(WorkScope& scope, int index) {
  Work& work = scope.work();
  const auto add = [&](const RawTensor* tensor, bool may_be_overwritten) {
    const std::optional<TensorView> floats = floats_in(tensor);
    if (!floats) return;
    work.inputs.push_back({.view = floats->view,
                           .shape = floats->shape,
                           .role = kernel_.facts.arithmetic.role_at(index),
                           .is_overwritten = may_be_overwritten});
  };
  const RawTensor* const tensor = arguments_.input(index);
  const Holds held = tensor ? holds(tensor) : Holds::unscannable_floats;
  if (const Variable* variable = variable_in(tensor)) {
    if (kernel_.facts.variables == Variables::read || kernel_.facts.variables == Variables::updated)
      add(value_of(variable), kernel_.facts.writes_variables());
  } else if (const auto elements = kernel_.facts.moves_elements ? elements_of(tensor) : std::nullopt) {
    for (const RawTensor* element : *elements) add(element, false);
  } else if (held != Holds::floats) {
    work.inputs_unknown |= held != Holds::other;
  } else if (arguments_.is_input_on_device(index)) {
    // A kernel may take over the buffer of an input that nothing else needs, and set its output only later.
    const RawTensor* const output = arguments_.output(0);
    add(tensor, abi().has_one_owner(tensor) || (output && abi().data(output) == abi().data(tensor)));
  } else if (const std::optional<TensorView> number = floats_in(tensor);
             number && number->view.numel() == 1) {
    constants_ = constants_ | Kinds::of(scan_on_host(number->view));
  }
}

void Operator::describe_outputs(Engine&, WorkScope& scope) {
  if (whole_ || arguments_.has_failed() || kernel_.facts.only_allocates) return;
  for (int index = 0; index < std::min<int>(arguments_.output_count(), kernel_.facts.results); ++index)
    add_output(scope, index);
  const RawTensor* const cast = kernel_.type == "Cast" ? arguments_.output(0) : nullptr;
  if (cast && holds_whole_numbers(cast)) scope.work().traits.use = Traits::Use::casts_to_integer;
  if (arguments_.is_on_cpu()) look_at_variables();
  scope.work().outputs.insert(scope.work().outputs.end(), variables_.begin(), variables_.end());
  if (kernel_.facts.writes_variables() && !variable_in(arguments_.input(0))) scope.note_gap(kWritesInside);
}

void Operator::add_output(WorkScope& scope, int index) const {
  const auto add = [&](const RawTensor* tensor) {
    if (const std::optional<TensorView> floats = floats_in(tensor))
      scope.work().outputs.push_back({.view = floats->view, .shape = floats->shape, .constants = constants_});
  };
  const RawTensor* const tensor = arguments_.output(index);
  if (!tensor) return;
  if (holds(tensor) == Holds::unscannable_floats) {
    scope.note_confined_gap(kWritesUnscannableFormat);
  } else if (holds(tensor) != Holds::variant) {
    if (arguments_.is_output_on_device(index)) add(tensor);
  } else if (const auto elements = kernel_.facts.moves_elements ? elements_of(tensor) : std::nullopt) {
    std::ranges::for_each(*elements, add);
  } else if (kernel_.facts.kind == OperatorFacts::Kind::computes) {
    scope.note_gap(kWritesInside);
  }
}

Output::State Operator::state_of(const Variable* variable) const {
  if (caller_.purpose == Purpose::keeps_statistics) return Output::State::running_statistics;
  const bool is_trained =
      kernel_.facts.is_optimizer || caller_.phase == Phase::optimizer || is_weight(variable);
  return is_trained ? Output::State::parameter : Output::State::none;
}

}  // namespace nanwatch::tensorflow
