#include "adapters/mindspore/values.h"

namespace nanwatch::mindspore {
namespace {

// The pool hands out the same addresses in each step. If a table does fill, one step refills it.
constexpr size_t kMostValues = size_t{1} << 17;

bool assigns(const Operation& operation) {
  return operation.facts->writes == OperatorFacts::Writes::target && !operation.tensors.inputs.empty();
}

}  // namespace

bool Values::are_gradients_read_by(const Operation& operation) const {
  // An upload is not seen, so a new batch may lie where a gradient did. But its reader is known by then.
  if (forward_operators_.contains(operation.key())) return false;
  return std::ranges::any_of(operation.tensors.inputs, [&](const Tensor& input) {
    const Value* const value = find(input);
    return value && value->gradients == gradients_;
  });
}

// Gradients are also summed into buffers, where an overflow is a loss scaler's business.
bool Values::are_weights_written_by(const Operation& operation) const {
  if (operation.facts->writes == OperatorFacts::Writes::weights) return true;
  if (operation.phase == Phase::backward || !(assigns(operation) || operation.is_in_place())) return false;
  const bool is_in_optimizer = operation.phase == Phase::optimizer;
  if (assigns(operation) && is_in_optimizer) return true;
  const Value* const target = find(operation.tensors.inputs.front());
  return target && target->is_read_by_forward && (operation.reads_gradients || is_in_optimizer);
}

int Values::follow(const Operation& operation) {
  if (by_address_.size() >= kMostValues) by_address_.clear();
  if (forward_operators_.size() >= kMostValues) forward_operators_.clear();
  const int depth = operation.is_forward() ? follow_reads(operation) : 0;
  const uint64_t gradients = operation.reads_gradients && !operation.updates_weights ? gradients_ : 0;
  const bool has_target = assigns(operation) || operation.updates_weights;
  const auto write = [&](const Tensor& tensor) {
    if (tensor.bytes.empty()) return;
    const Value* const before = has_target ? find(tensor) : nullptr;
    const Value after{tensor.bytes.bytes(), pass_, depth, gradients, before && before->is_read_by_forward};
    by_address_[tensor.bytes.begin] = after;
  };
  if (assigns(operation)) write(operation.tensors.inputs.front());
  std::ranges::for_each(operation.tensors.outputs, write);
  return depth;
}

const Values::Value* Values::find(const Tensor& tensor) const {
  const auto entry = by_address_.find(tensor.bytes.begin);
  return entry != by_address_.end() && entry->second.bytes == tensor.bytes.bytes() ? &entry->second : nullptr;
}

int Values::follow_reads(const Operation& operation) {
  forward_operators_.insert(operation.key());
  int depth = 0;
  int position = -1;
  for (const Tensor& input : operation.tensors.inputs) {
    if (!operation.facts->reads(++position) || !input.floats) continue;
    if (!find(input)) by_address_[input.bytes.begin] = {input.bytes.bytes()};
    Value& value = by_address_[input.bytes.begin];
    value.gradients = 0;
    value.is_read_by_forward |= position > 0 || !assigns(operation);
    depth = std::max(depth, 1 + (value.pass == pass_ ? value.depth : 0));
  }
  return depth;
}

}  // namespace nanwatch::mindspore
