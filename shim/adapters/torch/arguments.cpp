#include "adapters/torch/arguments.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "adapters/torch/state_census.h"
#include "engine/memory.h"

namespace nanwatch::torch {
namespace {

using Family = Traits::Family;
using Type = Argument::Type;

constexpr double kRoundsToZeroInHalf = 0x1p-25;
constexpr std::string_view kUnreadable =
    "it writes a sparse or nested tensor, or one with too many dimensions";

// Nothing for a complex or a symbolic Scalar.
std::optional<double> number_in(const IValue& value) {
  return std::visit(
      []<class Held>(const Held& held) -> std::optional<double> {
        if constexpr (std::is_arithmetic_v<Held>) return static_cast<double>(held);
        return std::nullopt;
      },
      Abi::get().unbox(value));
}

// Python's numbers reach most operators as CPU tensors of one element.
std::optional<double> number_in(const Tensor& tensor) {
  if (tensor.kind != Tensor::Kind::host_floats || tensor.shape.rank != 0 || !tensor.shape.known)
    return std::nullopt;
  const auto* const data = reinterpret_cast<const void*>(tensor.view.address);
  if (tensor.view.dtype == DType::f64) return *static_cast<const double*>(data);
  if (tensor.view.dtype == DType::f32) return *static_cast<const float*>(data);
  // The two-byte types matter only as masks: x[mask] = -inf makes its value in x's type.
  if (tensor.view.dtype != DType::f16 && tensor.view.dtype != DType::bf16) return std::nullopt;
  const uint16_t bits = *static_cast<const uint16_t*>(data);
  const uint16_t infinity = tensor.view.dtype == DType::f16 ? 0x7C00 : 0x7F80;
  if ((bits & infinity) != infinity) return std::nullopt;
  return (bits & 0x7FFF) == infinity ? std::copysign(INFINITY, static_cast<int16_t>(bits)) : NAN;
}

// Calls visit(tensor, lane) for a tensor, or for each in a list.
template <class Visitor>
void visit_tensors(const IValue& value, bool has_lanes, Visitor visit) {
  const Abi& abi = Abi::get();
  if (TensorImpl* tensor = abi.tensor_in(value)) return visit(tensor, kNoLane);
  int lane = 0;
  for (const IValue& element : abi.tensors_in(value)) {
    if (TensorImpl* tensor = abi.tensor_in(element)) visit(tensor, has_lanes ? lane : kNoLane);
    ++lane;
  }
}

std::optional<Input> as_input(const Tensor& tensor, Tensor::Kind wanted = Tensor::Kind::floats) {
  if (tensor.kind != wanted) return std::nullopt;
  return Input{.view = tensor.view, .shape = tensor.shape};
}

Tensor::Kind floats_on(bool is_cpu) {
  return is_cpu ? Tensor::Kind::host_floats : Tensor::Kind::floats;
}

Output output_for(Engine& engine, const Work& work, TensorImpl* tensor, const Tensor& seen, int lane) {
  // A view of an activation that is made under no_grad looks like a trainable leaf too.
  const bool is_parameter = (Abi::get().is_trainable_leaf(tensor) &&
                             (work.site.phase == Phase::optimizer || !Abi::get().is_view(tensor))) ||
                            engine.memory().is_parameter(seen.view.address);
  return {seen.view, seen.shape, lane, is_parameter ? Output::State::parameter : Output::State::none};
}

// For a tensor of integers, or of floats in a format that has no scan.
void note_unscanned_write(WorkScope& scope, const Tensor& seen) {
  if (seen.kind == Tensor::Kind::of_no_concern) return;
  if (seen.kind == Tensor::Kind::unscannable) scope.note_confined_gap(kWritesUnscannableFormat);
  if (scope.held_floats(seen.bytes)) scope.note_confined_gap(kWritesFloatsAsIntegers);
  scope.note_untyped_write(seen.bytes, Cause::unknown);
}

}  // namespace

void Arguments::bind(const Schema& schema, std::span<const IValue> values) {
  schema_ = &schema;
  bound_.clear();
  result_address_ = 0;
  const int count = std::min(values.size(), schema.arguments.size());
  for (int position = 0; position < count; ++position) {
    const Argument& argument = schema.arguments[position];
    const IValue& value = values[position];
    if (argument.type == Type::tensor || argument.type == Type::tensor_list) {
      visit_tensors(value, schema.facts.has_lanes, [&](TensorImpl* tensor, int lane) {
        bound_.push_back({&argument, position, lane, tensor});
      });
    } else if (argument.type != Type::other && value.tag != kNoneTag) {
      bound_.push_back({&argument, position, kNoLane, nullptr, value});
    }
  }
}

void Arguments::describe_inputs(Engine& engine, WorkScope& scope, const Surroundings& surroundings) {
  const OperatorFacts& facts = schema_->facts;
  const bool is_on_cpu = scope.stream().is_cpu();
  Work& work = scope.work();
  work.traits = facts.traits;
  work.traits.use = use_in(surroundings);
  work.traits.passes_over_nan = surroundings.passes_over_nan;
  if (facts.ignores_first && innermost_python_function_is("_lazy_init_scale_growth_tracker"))
    work.traits.scaler_part = Traits::ScalerPart::sets_up;
  work.samples = surroundings.samples;
  updates_a_shard_ = surroundings.updates_a_shard;
  work.inputs.reserve(bound_.size());
  divisor_ = facts.divisor;
  addends_ = facts.addends;
  written_.clear();
  held_.clear();
  written_bytes_.clear();
  constants_ = {};
  operands_ = {};

  // The numbers come first, since they can give a tensor its role.
  for (const Bound& bound : bound_) {
    if (bound.argument->type == Type::number) {
      const std::optional<double> number = number_in(bound.value);
      if (number) note_number(work, bound, *number);
      operands_.has_unread |= !number;
    }
    if (bound.argument->type == Type::flag && bound.argument->name == "accumulate")
      operands_.accumulates = static_cast<uint8_t>(bound.value.payload) != 0;
  }
  // A NaN that a statistic fills in is its way of saying that there were too few elements, and no mask.
  if (constants_.nan && surroundings.is_in_statistic) {
    constants_.nan = false;
    work.traits.family = Family::undefined;
  }
  const Writes writes = add_tensors(engine, work, floats_on(is_on_cpu));
  work.traits.has_addends = addends_ > 0;

  if (is_on_cpu) {
    // From a GPU it is the copy that is seen.
    if (facts.is_item) work.kind = Work::Kind::download;
    return;
  }
  if (writes == Writes::unreadable) scope.note_gap(kUnreadable);
  if (writes != Writes::known || !schema_->is_aten) return;
  operands_.largest_number = std::max(operands_.largest_number, work.largest_constant);
  operands_.has_unread |= constants_.any();
  work.growth = growth_of(facts.growth, operands_);
  scope.allow_batching();
  for (const auto& [tensor, output] : written_) scope.note_overwrite(output.view.span());
  // Integers may be another view of floats that are yet to be scanned.
  for (const Tensor& seen : written_bytes_) scope.note_overwrite(seen.bytes);
}

void Arguments::describe_outputs(Engine& engine, WorkScope& scope, std::span<const IValue> results) {
  const bool is_on_cpu = scope.stream().is_cpu();
  const bool are_readable = add_results(engine, scope.work(), floats_on(is_on_cpu), results);
  if (is_on_cpu) {
    // An operator that threw may have left its outputs unwritten.
    if (results.empty() && schema_->has_results) scope.work().outputs.clear();
    return;
  }
  if (!are_readable) scope.note_gap(kUnreadable);
  // Such a model may never be called, and so never be met on the stack.
  if (schema_->facts.is_copy && is_copying_a_parameter()) {
    for (const Output& output : scope.work().outputs) engine.memory().add_parameter(output.view.span());
  }
  for (const Tensor& seen : written_bytes_) note_unscanned_write(scope, seen);
  for (const IValue& result : results) {
    visit_tensors(result, false, [&](TensorImpl* tensor, int) {
      if (!Abi::get().holds_scannable_floats(tensor))
        note_unscanned_write(scope, Abi::get().inspect_bytes(tensor));
    });
  }
}

std::vector<HeldTensor> Arguments::hold_host_tensors() const {
  std::vector<HeldTensor> held;
  for (const Bound& bound : bound_) {
    const std::optional<PlainTensor> plain = bound.tensor ? Abi::get().plain(bound.tensor) : std::nullopt;
    if (plain && plain->is_on_host) held.push_back(Abi::get().hold(bound.tensor));
  }
  return held;
}

void Arguments::note_parameters(Engine& engine) const {
  const Abi& abi = Abi::get();
  for (const Bound& bound : bound_) {
    if (!bound.tensor || !abi.is_trainable_leaf(bound.tensor)) continue;
    const Tensor seen = abi.inspect(bound.tensor);
    if (seen.kind == Tensor::Kind::floats) engine.memory().add_parameter(seen.view.span());
  }
}

bool Arguments::has_floats_on_gpu() const {
  return std::ranges::any_of(bound_, [](const Bound& bound) {
    return bound.tensor && Abi::get().inspect(bound.tensor).kind == Tensor::Kind::floats;
  });
}

bool Arguments::writes_trainable_leaf() const {
  return std::ranges::any_of(bound_, [](const Bound& bound) {
    return bound.tensor && bound.argument->is_written && Abi::get().is_trainable_leaf(bound.tensor);
  });
}

uint64_t Arguments::leading_size() const {
  if (bound_.empty() || !bound_.front().tensor) return 0;
  const Shape shape = Abi::get().inspect(bound_.front().tensor).shape;
  return shape.rank > 2 ? shape.sizes[0] : 0;
}

std::optional<Input> Arguments::first_input(bool is_on_cpu) const {
  if (bound_.empty() || !bound_.front().tensor) return std::nullopt;
  return as_input(Abi::get().inspect(bound_.front().tensor), floats_on(is_on_cpu));
}

std::optional<Input> Arguments::input_at(Range range) const {
  for (const Bound& bound : bound_) {
    if (!bound.tensor) continue;
    std::optional<Input> input = as_input(Abi::get().inspect(bound.tensor));
    if (!input || input->view.span() != range) continue;
    if (Abi::get().requires_grad(bound.tensor)) input->role = InputRole::differentiable;
    return input;
  }
  return std::nullopt;
}

Arguments::Writes Arguments::add_tensors(Engine& engine, Work& work, Tensor::Kind wanted) {
  const bool is_on_cpu = wanted == Tensor::Kind::host_floats;
  const bool is_copy = schema_->facts.is_copy;
  Writes writes = Writes::known;
  for (const Bound& bound : bound_) {
    if (!bound.tensor) continue;
    const Argument& argument = *bound.argument;
    const Tensor seen = Abi::get().inspect(bound.tensor);
    const bool is_unreadable = seen.kind == Tensor::Kind::unreadable;
    work.inputs_unknown |= is_unreadable && argument.is_read;
    const bool writes_bytes = argument.is_written && !Abi::get().holds_scannable_floats(bound.tensor);
    if (writes_bytes) written_bytes_.push_back(Abi::get().inspect_bytes(bound.tensor));
    // An out= argument may grow within its storage, and one that is read keeps its size.
    const bool changes_integers =
        writes_bytes && argument.is_read && written_bytes_.back().kind == Tensor::Kind::integers;
    if (argument.is_written && seen.kind != wanted && !changes_integers)
      writes = std::max(writes, is_unreadable ? Writes::unreadable : Writes::uncertain);

    const bool is_pythons_number =
        seen.view.dtype == DType::f64 && bound.position > 0 && !argument.is_written && !is_copy;
    if (seen.kind == Tensor::Kind::host_floats && argument.is_read && (!is_on_cpu || is_pythons_number)) {
      if (!is_on_cpu && is_copy) work.kind = Work::Kind::upload;
      if (const std::optional<double> number = is_copy ? std::nullopt : number_in(seen))
        note_number(work, bound, *number);
    }
    if (seen.kind == wanted) add_tensor(engine, work, bound, seen);
    if (!is_on_cpu && argument.is_read && schema_->facts.growth.kind != Growth::Kind::unknown)
      note_operand(bound, seen);
    // An argument that is empty now may be given its size, and no result need tell of it.
    if (argument.is_written && seen.kind == Tensor::Kind::of_no_concern && !schema_->has_results)
      held_.push_back(Abi::get().hold(bound.tensor));
  }
  return writes;
}

void Arguments::add_tensor(Engine& engine, Work& work, const Bound& bound, const Tensor& seen) {
  const bool is_statistic = is_running_statistic(bound);
  const bool is_written = bound.argument->is_written || is_statistic;
  if (bound.argument->is_read) {
    work.inputs.push_back({seen.view, seen.shape, bound.argument->name, bound.lane, role_of(work, bound)});
    work.inputs.back().is_overwritten = is_written;
  }
  if (!is_written) return;
  written_.emplace_back(bound.tensor, output_for(engine, work, bound.tensor, seen, bound.lane));
  if (is_statistic) written_.back().second.state = Output::State::running_statistics;
  if (updates_a_shard_ && bound.position == 0) written_.back().second.state = Output::State::parameter;
  const bool stays_in_place =
      schema_->is_aten && bound.argument->is_read && seen.kind == Tensor::Kind::floats;
  if (!stays_in_place &&
      (seen.kind == Tensor::Kind::host_floats || !schema_->is_aten || !schema_->has_results))
    held_.push_back(Abi::get().hold(bound.tensor));
}

bool Arguments::add_results(Engine& engine, Work& work, Tensor::Kind wanted,
                            std::span<const IValue> results) {
  inspect_held_again(wanted);
  bool are_readable = true;
  const bool returns_scratch = schema_->facts.returns_scratch && !results.empty();
  for (const IValue& result : returns_scratch ? results.first(1) : results) {
    visit_tensors(result, schema_->facts.has_lanes, [&](TensorImpl* tensor, int lane) {
      const Tensor seen = Abi::get().inspect(tensor);
      are_readable &= seen.kind != Tensor::Kind::unreadable;
      if (seen.kind != wanted) return;
      work.outputs.push_back(output_for(engine, work, tensor, seen, lane));
      if (result_address_ == 0) result_address_ = seen.view.address;
      // An out= argument may have been resized since, so the result has the better view of it.
      const auto same = std::ranges::find(written_, tensor, &std::pair<TensorImpl*, Output>::first);
      if (same != written_.end() && updates_a_shard_) work.outputs.back().state = same->second.state;
      std::erase_if(written_, [&](const auto& entry) { return entry.first == tensor; });
    });
  }
  for (const auto& [tensor, output] : written_) work.outputs.push_back(output);
  for (Output& output : work.outputs) output.constants = constants_;
  return are_readable;
}

void Arguments::inspect_held_again(Tensor::Kind wanted) {
  for (const HeldTensor& held : held_) {
    const Tensor seen = Abi::get().inspect(*held);
    auto entry = std::ranges::find(written_, *held, &std::pair<TensorImpl*, Output>::first);
    if (entry == written_.end()) entry = written_.emplace(entry, *held, Output{});
    entry->second.view = seen.view;
    entry->second.shape = seen.shape;
    if (seen.kind != wanted) written_.erase(entry);
  }
}

void Arguments::note_number(Work& work, const Bound& bound, double number) {
  constants_ = constants_ | Kinds{std::isnan(number), number == INFINITY, number == -INFINITY};
  if (std::isfinite(number)) work.largest_constant = std::max(work.largest_constant, std::abs(number));
  work.has_negative_constant |= number < 0;
  const bool is_added_or_a_bound = work.traits.is_pointwise && work.traits.family == Family::other;
  if (is_added_or_a_bound && number > 0 && number <= kRoundsToZeroInHalf)
    work.epsilon = static_cast<float>(number);
  // A negative alpha or beta turns an addend's sign.
  if (number < 0 && bound.position > 1 && bound.argument->name != "value") addends_ = 0;
  if (bound.position != 1) return;
  operands_.divisor = number;
  const Family family = work.traits.family;
  if (family == Family::multiply || family == Family::divide || family == Family::remainder)
    work.constant_factor = number;
  if (divisor_ == 1) work.divides_by_constant_zero = number == 0;
  if (family == Family::power && number < 0) divisor_ = 0;
}

// Whatever is not an input, and has not been noted as a number, must be allowed for in the operator's growth.
void Arguments::note_operand(const Bound& bound, const Tensor& seen) {
  const GrowthRule& rule = schema_->facts.growth;
  if (seen.kind == Tensor::Kind::floats && !rule.accumulates && !operands_.accumulates) return;
  if (seen.kind == Tensor::Kind::host_floats) {
    operands_.has_unread |= schema_->facts.is_copy || !number_in(seen);
    return;
  }
  const std::optional<PlainTensor> plain = Abi::get().plain(bound.tensor);
  operands_.has_unread |= !plain;
  if (!plain) return;
  const double elements = std::accumulate(plain->sizes.begin(), plain->sizes.end(), 1.0, std::multiplies{});
  operands_.most_elements += elements;
  if (seen.kind == Tensor::Kind::floats || elements == 0) return;
  if (!Abi::get().holds_whole_numbers(bound.tensor)) {
    operands_.has_unread |= !Abi::get().holds_booleans(bound.tensor);
    if (!rule.takes_indices) operands_.largest_number = std::max(operands_.largest_number, 1.0);
  } else if (plain->is_on_host && plain->sizes.empty() && plain->element_bytes == sizeof(int64_t) &&
             Abi::get().is_wrapped_number(bound.tensor)) {
    const auto number = static_cast<double>(*reinterpret_cast<const int64_t*>(plain->address));
    operands_.largest_number = std::max(operands_.largest_number, std::abs(number));
    if (bound.position == 1) operands_.divisor = number;
  } else {
    operands_.has_integers = true;
  }
}

Traits::Use Arguments::use_in(const Surroundings& surroundings) const {
  using Use = Traits::Use;
  const OperatorFacts& facts = schema_->facts;
  const bool has_two_tensors = bound_.size() > 1 && bound_[0].tensor && bound_[1].tensor;
  if (surroundings.is_in_test ||
      (facts.is_equality && has_two_tensors && bound_[0].tensor == bound_[1].tensor))
    return Use::tests;
  if (facts.is_copy && has_two_tensors && Abi::get().holds_whole_numbers(bound_[0].tensor))
    return Use::casts_to_integer;
  return facts.traits.use == Use::compares && !surroundings.is_users_comparison ? Use::computes
                                                                                : facts.traits.use;
}

Input::Role Arguments::role_of(const Work& work, const Bound& bound) const {
  if (schema_->facts.is_item && Abi::get().requires_grad(bound.tensor)) return Input::Role::differentiable;
  if (bound.argument->name == "running_var") return Input::Role::variance;
  if (bound.position == divisor_) return Input::Role::divisor;
  if (bound.position < addends_) return Input::Role::addend;
  if (bound.argument->is_attention_mask && schema_->is_aten) return Input::Role::attention_mask;
  if (work.traits.scaler_part != Traits::ScalerPart::updates_scale) return Input::Role::plain;
  return bound.position == 0 ? Input::Role::scale : Input::Role::overflow_flag;
}

bool Arguments::is_running_statistic(const Bound& bound) const {
  if (!schema_->facts.updates_statistics || !bound.argument->name.starts_with("running_")) return false;
  return std::ranges::none_of(bound_, [](const Bound& other) {
    return other.argument->name == "training" && static_cast<uint8_t>(other.value.payload) == 0;
  });
}

void note_intermediates(WorkScope& outer, std::span<const IValue> results) {
  for (const IValue& result : results) {
    visit_tensors(result, false, [&](TensorImpl* tensor, int) {
      const Tensor seen = Abi::get().inspect(tensor);
      if (seen.kind == Tensor::Kind::floats) outer.note_intermediate(seen.view.span());
    });
  }
}

}  // namespace nanwatch::torch
