#include "frameworks/torch_operator.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "frameworks/torch_thread.h"
#include "watch/host_check.h"
#include "watch/session.h"

namespace nanwatch::torch {
namespace {

using Family = OperatorTraits::Family;
using Type = Argument::Type;

constexpr std::string_view kUnreadable =
    "it writes a sparse or nested tensor, or one with too many dimensions";

// A Scalar holds a double or an integer, and nothing exported tells which. Integers that programs use are
// small, and as doubles their bits would be subnormal numbers or odd NaNs.
double number_in(uint64_t bits) {
  const auto integer = static_cast<int64_t>(bits);
  const bool is_integer = integer > -(int64_t{1} << 48) && integer < (int64_t{1} << 48);
  return is_integer ? static_cast<double>(integer) : std::bit_cast<double>(bits);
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

}  // namespace

void Operator::begin(const Schema& schema, std::span<const IValue> arguments) {
  schema_ = &schema;
  host_work_ = nullptr;
  operands_.clear();
  result_address_ = 0;
  for (size_t position = 0; position < std::min(arguments.size(), schema.arguments.size()); ++position) {
    const Argument& argument = schema.arguments[position];
    const IValue& value = arguments[position];
    const Operand operand{&argument, static_cast<int>(position)};
    if (argument.type == Type::tensor || argument.type == Type::tensor_list) {
      visit_tensors(value, schema.traits.has_lanes, [&](TensorImpl* tensor, int lane) {
        operands_.push_back({operand.argument, operand.position, lane, tensor});
      });
    } else if (argument.type != Type::other && value.tag != kNoneTag) {
      operands_.push_back({operand.argument, operand.position, kNoLane, nullptr, value.payload});
    }
  }
}

void Operator::finish(Session& session, std::span<const IValue> results) {
  results_ = results;
  end(session);
  held_.clear();
}

void Operator::disown(Session& session, const Queue& queue, const WorkSite& owner,
                      std::span<const IValue> results) const {
  for (const IValue& result : results) {
    visit_tensors(result, false, [&](TensorImpl* tensor, int) {
      const Tensor seen = Abi::get().inspect(tensor);
      if (seen.kind != Tensor::Kind::floats) return;
      book(session, queue, [range = seen.view.span(), owner](Ledger& ledger) {
        ledger.arrive(range, Cause::unknown, owner);
      });
    });
  }
}

void Operator::note_parameters(Session& session) const {
  const Abi& abi = Abi::get();
  for (const Operand& operand : operands_) {
    if (!operand.tensor || !abi.is_trainable_leaf(operand.tensor)) continue;
    const Tensor seen = abi.inspect(operand.tensor);
    if (seen.kind != Tensor::Kind::floats) continue;
    const std::lock_guard lock(session.mutex);
    session.allocations.add_parameter(seen.view.span());
  }
}

std::optional<Input> Operator::first_input(Tensor::Kind wanted) const {
  if (operands_.empty() || !operands_.front().tensor) return std::nullopt;
  return as_input(Abi::get().inspect(operands_.front().tensor), wanted);
}

std::optional<Input> Operator::input_at(Range range) const {
  for (const Operand& operand : operands_) {
    if (!operand.tensor) continue;
    const std::optional<Input> input = as_input(Abi::get().inspect(operand.tensor));
    if (input && input->view.span() == range) return input;
  }
  return std::nullopt;
}

void Operator::begin_on_host(Session& session) {
  const auto is_on_the_gpu = [](const Operand& operand) {
    return operand.tensor && Abi::get().inspect(operand.tensor).kind == Tensor::Kind::floats;
  };
  if (std::ranges::any_of(operands_, is_on_the_gpu)) return;
  const auto work = std::make_shared<Work>();
  work->site = site_here(session, kHostDevice);
  work->site.left_out = session.selection.match(work->site).is_left_out();
  Thread::current().observe_outermost_on_host(session);
  describe_operands(session, *work, Tensor::Kind::host_floats);
  if (schema_->name == "aten::_local_scalar_dense") work->kind = Work::Kind::download;
  start_on_host(session, *work);
  host_work_ = work;
}

void Operator::finish_on_host(Session& session, std::span<const IValue> results) {
  const WorkRef work = std::exchange(host_work_, nullptr);
  results_ = results;
  describe_results(session, *work, Tensor::Kind::host_floats);
  held_.clear();
  // An operator that threw has no results, and may have left its outputs unwritten.
  if (results.empty() && schema_->has_results) work->outputs.clear();
  work->launches = !work->outputs.empty();
  if (!work->inputs.empty() || !work->outputs.empty()) nanwatch::finish_on_host(session, work);
}

void Operator::describe_start(Session& session, Check& check) {
  Thread::current().observe_outermost(session, check.queue());
  // No scan runs after a fault, and those that do run clear the launches before them of suspicion.
  // And it may go on to overwrite what the operators that it called have written, as addmm does its bias.
  if (schema_->traits.may_assert || Thread::current().has_called_for_work(*this))
    session.batch.flush(session);
  const Writes writes = describe_operands(session, check.work(), Tensor::Kind::floats);
  if (writes == Writes::unreadable) check.note_gap(kUnreadable);
  // Integers may be another view of floats that are yet to be scanned.
  if (writes != Writes::only_floats || !schema_->is_aten) return;
  std::vector<Range> overwritten;
  overwritten.reserve(written_.size());
  for (const auto& [tensor, output] : written_) overwritten.push_back(output.view.span());
  check.allow_batching(std::move(overwritten));
}

Operator::Writes Operator::describe_operands(Session& session, Work& work, Tensor::Kind wanted) {
  work.traits = schema_->traits;
  work.inputs.reserve(operands_.size());
  written_.clear();
  held_.clear();
  written_bytes_.clear();
  constants_ = {};
  // The numbers come first, since they can give a tensor its role.
  for (const Operand& operand : operands_) {
    if (operand.argument->type == Type::number) note_number(work, operand, number_in(operand.bits));
  }
  if (constants_.nan && Thread::current().is_computing_a_statistic()) {
    constants_.nan = false;
    work.traits.family = Family::undefined;
  }
  Writes writes = Writes::only_floats;
  for (const Operand& operand : operands_) {
    if (!operand.tensor) continue;
    const Argument& argument = *operand.argument;
    const Tensor seen = Abi::get().inspect(operand.tensor);
    const bool is_unreadable = seen.kind == Tensor::Kind::unreadable;
    work.inputs_unknown |= is_unreadable && argument.is_read;
    if (argument.is_written && seen.kind != wanted)
      writes = std::max(writes, is_unreadable ? Writes::unreadable : Writes::others_too);
    if (argument.is_written && !Abi::get().holds_scannable_floats(operand.tensor))
      written_bytes_.push_back(Abi::get().inspect_bytes(operand.tensor));

    const bool is_on_host = wanted == Tensor::Kind::host_floats;
    const bool is_pythons_number =
        seen.view.dtype == DType::f64 && operand.position > 0 && !argument.is_written && !work.traits.is_copy;
    if (seen.kind == Tensor::Kind::host_floats && argument.is_read && (!is_on_host || is_pythons_number)) {
      if (!is_on_host && work.traits.is_copy) work.kind = Work::Kind::upload;
      if (const std::optional<double> number = work.traits.is_copy ? std::nullopt : number_in(seen))
        note_number(work, operand, *number);
    }
    if (seen.kind == wanted) add_operand(session, work, operand, seen);
    // An argument that is empty now may be given its size, and no result need tell of it.
    if (argument.is_written && seen.kind == Tensor::Kind::of_no_concern && !schema_->has_results)
      held_.push_back(Abi::get().hold(operand.tensor));
  }
  return writes;
}

void Operator::add_operand(Session& session, Work& work, const Operand& operand, const Tensor& seen) {
  const bool is_statistic = is_running_statistic(operand);
  const bool is_written = operand.argument->is_written || is_statistic;
  if (operand.argument->is_read) {
    work.inputs.push_back(
        {seen.view, seen.shape, operand.argument->name, operand.lane, role_of(work, operand)});
    work.inputs.back().is_overwritten = is_written;
  }
  if (!is_written) return;
  written_.emplace_back(operand.tensor, output_for(session, work, operand.tensor, seen, operand.lane));
  if (is_statistic) written_.back().second.state = Output::State::running_statistics;
  const bool stays_in_place =
      schema_->is_aten && operand.argument->is_read && seen.kind == Tensor::Kind::floats;
  if (!stays_in_place &&
      (seen.kind == Tensor::Kind::host_floats || !schema_->is_aten || !schema_->has_results))
    held_.push_back(Abi::get().hold(operand.tensor));
}

// torch.load fills a storage by a copy of bytes, and resize_ moves the old elements by one.
bool Operator::copies_untyped_bytes() {
  const OperatorTraits& traits = schema_->traits;
  return !has_begun() && (traits.only_allocates || (traits.is_copy && !first_input(Tensor::Kind::floats)));
}

bool Operator::is_escape_point() {
  const Family family = schema_->traits.family;
  if (family == Family::unscale || family == Family::update_scale ||
      Thread::current().is_at_a_loss_or_decision())
    return true;
  const bool is_in_optimizer = Thread::current().is_in_optimizer();
  return std::ranges::any_of(operands_, [&](const Operand& operand) {
    if (!operand.tensor) return false;
    return is_running_statistic(operand) ||
           (is_in_optimizer && operand.argument->is_written && Abi::get().is_trainable_leaf(operand.tensor));
  });
}

void Operator::describe_outputs(Session& session, Check& check) {
  if (!describe_results(session, check.work(), Tensor::Kind::floats)) check.note_gap(kUnreadable);
  for (const Tensor& seen : written_bytes_) note_unscanned_write(session, check, seen);
  for (const IValue& result : results_) {
    visit_tensors(result, false, [&](TensorImpl* tensor, int) {
      if (!Abi::get().holds_scannable_floats(tensor))
        note_unscanned_write(session, check, Abi::get().inspect_bytes(tensor));
    });
  }
}

// Whoever reads these bytes as floats has them scanned then, and a NaN among them is put down to this
// operator.
void Operator::note_unscanned_write(Session& session, Check& check, const Tensor& seen) {
  if (seen.kind == Tensor::Kind::of_no_concern) return;
  if (seen.kind == Tensor::Kind::unscannable) check.note_confined_gap(kWritesUnscannableFormat);
  {
    const std::lock_guard lock(session.mutex);
    const std::vector<Piece> beneath = ledger_of(session, check.queue()).pieces(seen.bytes);
    if (std::ranges::any_of(beneath, [](const Piece& piece) { return piece.version->is_type_certain; }))
      check.note_confined_gap(kWritesFloatsAsIntegers);
  }
  book(session, check.queue(), [range = seen.bytes, site = check.work().site](Ledger& ledger) {
    ledger.arrive(range, Cause::unknown, site);
  });
}

void Operator::look_again_at_written(Tensor::Kind wanted) {
  for (const HeldTensor& held : held_) {
    const Tensor seen = Abi::get().inspect(*held);
    auto entry = std::ranges::find(written_, *held, &std::pair<TensorImpl*, Output>::first);
    if (entry == written_.end()) entry = written_.emplace(entry, *held, Output{});
    entry->second.view = seen.view;
    entry->second.shape = seen.shape;
    if (seen.kind != wanted) written_.erase(entry);
  }
}

bool Operator::describe_results(Session& session, Work& work, Tensor::Kind wanted) {
  look_again_at_written(wanted);
  bool are_readable = true;
  const bool returns_scratch = schema_->traits.returns_scratch && !results_.empty();
  for (const IValue& result : returns_scratch ? results_.first(1) : results_) {
    visit_tensors(result, schema_->traits.has_lanes, [&](TensorImpl* tensor, int lane) {
      const Tensor seen = Abi::get().inspect(tensor);
      are_readable &= seen.kind != Tensor::Kind::unreadable;
      if (seen.kind != wanted) return;
      work.outputs.push_back(output_for(session, work, tensor, seen, lane));
      if (result_address_ == 0) result_address_ = seen.view.address;
      // An out= argument may have been resized since, so the result has the better view of it.
      std::erase_if(written_, [&](const auto& entry) { return entry.first == tensor; });
    });
  }
  for (const auto& [tensor, output] : written_) work.outputs.push_back(output);
  for (Output& output : work.outputs) output.constants = constants_;
  return are_readable;
}

std::optional<CUstream> Operator::result_stream(int device) {
  return Abi::get().current_stream(device);
}

void Operator::note_number(Work& work, const Operand& operand, double number) {
  constants_ = constants_ | Kinds{std::isnan(number), number == INFINITY, number == -INFINITY};
  // A negative alpha or beta turns an addend's sign.
  if (number < 0 && operand.position > 1 && operand.argument->name != "value") work.traits.addends = 0;
  if (operand.position != 1) return;
  const Family family = work.traits.family;
  if (family == Family::multiply || family == Family::divide) work.constant_factor = number;
  if (work.traits.divisor == 1) work.divides_by_constant_zero = number == 0;
  if (family == Family::power && number < 0) work.traits.divisor = 0;
}

Input::Role Operator::role_of(const Work& work, const Operand& operand) const {
  if (operand.position == work.traits.divisor) return Input::Role::divisor;
  if (operand.position < work.traits.addends) return Input::Role::addend;
  if (operand.argument->is_attention_mask && schema_->is_aten) return Input::Role::attention_mask;
  if (work.traits.family != Family::update_scale) return Input::Role::plain;
  return operand.position == 0 ? Input::Role::scale : Input::Role::overflow_flag;
}

bool Operator::is_running_statistic(const Operand& operand) const {
  if (!schema_->traits.updates_statistics || !operand.argument->name.starts_with("running_")) return false;
  return std::ranges::none_of(operands_, [](const Operand& other) {
    return other.argument->name == "training" && static_cast<uint8_t>(other.bits) == 0;
  });
}

Output Operator::output_for(Session& session, const Work& work, TensorImpl* tensor, const Tensor& seen,
                            int lane) {
  // A view of an activation that is made under no_grad looks like a trainable leaf too.
  bool is_parameter = Abi::get().is_trainable_leaf(tensor) &&
                      (work.site.phase == Phase::optimizer || !Abi::get().is_view(tensor));
  if (!is_parameter) {
    const std::lock_guard lock(session.mutex);
    is_parameter = session.allocations.is_parameter(seen.view.address);
  }
  return {seen.view, seen.shape, lane, is_parameter ? Output::State::parameter : Output::State::none};
}

}  // namespace nanwatch::torch
