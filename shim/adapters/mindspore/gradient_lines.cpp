#include "adapters/mindspore/gradient_lines.h"

namespace nanwatch::mindspore {
namespace {

// A program that only infers never has its forward pass forgotten.
constexpr size_t kMostTensorsUsed = size_t{1} << 16;
// A tensor that is used on more lines than this is no evidence for any of them.
constexpr size_t kMostUses = 16;

}  // namespace

void GradientLines::note_forward(const Operation& operation) {
  if (uses_.size() >= kMostTensorsUsed) clear();
  const Use use{operation.facts->name, operation.stack()};
  for (const Tensor& input : operation.tensors.inputs) {
    if (!input.floats) continue;
    std::vector<Use>& uses = uses_[input.bytes.begin];
    if (uses.size() < kMostUses && std::ranges::find(uses, use) == uses.end()) uses.push_back(use);
  }
  for (const Tensor& output : operation.tensors.outputs) {
    if (!output.bytes.empty()) uses_[output.bytes.begin].assign(1, use);
  }
  // In a graph the forward operator may come later, or have been pruned.
  const StackId stack = operation.origin.graph_run == 0 ? use.stack : 0;
  const auto [only, is_new] = only_stacks_.try_emplace(use.name, stack);
  if (only->second != stack) only->second = 0;
}

StackId GradientLines::forward_stack_of(const Operation& operation) {
  const std::string_view name = operation.source.forward_operator;
  StackId stack = operation.source.forward_stack;
  if (stack == 0 && !name.empty()) {
    const std::vector<StackId> users = stacks_that_used_its_inputs(operation);
    const StackId earlier = stack_of_its_newest_input(operation);
    if (users.size() == 1) {
      stack = users.front();
    } else if (earlier != 0 && users.empty()) {
      stack = earlier;
    } else if (const auto only = only_stacks_.find(name); only != only_stacks_.end()) {
      stack = only->second;
    }
  }
  if (partials_.size() >= kMostTensorsUsed) partials_.clear();
  for (const Tensor& output : operation.tensors.outputs) {
    uses_.erase(output.bytes.begin);
    partials_[output.bytes.begin] = {{name, stack}, ++partials_made_};
  }
  return stack;
}

void GradientLines::clear() {
  uses_.clear();
  partials_.clear();
  only_stacks_.clear();
}

// The lines with that forward operator on which every one of its saved tensors was used.
std::vector<StackId> GradientLines::stacks_that_used_its_inputs(const Operation& operation) const {
  std::vector<StackId> common;
  for (const Tensor& input : operation.tensors.inputs) {
    const auto uses = uses_.find(input.bytes.begin);
    if (uses == uses_.end() || uses->second.size() == kMostUses) continue;
    std::vector<StackId> stacks;
    for (const Use& use : uses->second) {
      const bool is_common = common.empty() || std::ranges::find(common, use.stack) != common.end();
      if (use.name == operation.source.forward_operator && is_common) stacks.push_back(use.stack);
    }
    if (!stacks.empty()) common = std::move(stacks);
  }
  return common;
}

StackId GradientLines::stack_of_its_newest_input(const Operation& operation) const {
  Partial newest;
  for (const Tensor& input : operation.tensors.inputs) {
    const auto partial = partials_.find(input.bytes.begin);
    if (input.floats && partial != partials_.end() && partial->second.order > newest.order &&
        partial->second.formula.name == operation.source.forward_operator) {
      newest = partial->second;
    }
  }
  return newest.formula.stack;
}

}  // namespace nanwatch::mindspore
