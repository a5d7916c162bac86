// Dynamic mode: the names of its functions, its gradient nodes and its backward passes.
#include <cctype>

#include "adapters/paddle/hook.h"
#include "adapters/paddle/symbols.h"
#include "adapters/paddle/thread.h"
#include "base/cache.h"
#include "base/passing_exceptions.h"

namespace nanwatch::paddle {

// A std::vector<paddle::Tensor>.
struct EagerTensors {
  const std::byte* begin;
  const std::byte* end;
};

namespace {

struct ForwardCall {
  StackId stack = 0;
  ModuleId module = 0;
  uint64_t leaf_block = 0;  // for a node that only gathers the gradient of a leaf
};

// By the address of the node that each has made.
constinit Cache<ForwardCall, 1 << 13, 8> forward_calls;
// By the address of the node's virtual table.
constinit Cache<GradientNode, 256, 8> node_names;
constinit std::atomic<uint64_t> node_runs = 0;

// ScaleGradNode is scale_grad. Empty for a node that is not one operator's.
std::string function_of_node(std::string_view name) {
  const size_t end = name.rfind("GradNode");
  if (end == std::string_view::npos || end == 0) return {};
  std::string function;
  for (const unsigned char letter : name.substr(0, end)) {
    if (std::isupper(letter) && !function.empty()) function += '_';
    function += static_cast<char>(std::tolower(letter));
  }
  return function + "_grad";
}

GradientNode names_of(const void* node) {
  const uint64_t key = key_of_object(field_at<const void*>(node, 0));
  if (const std::optional<GradientNode> known = node_names.find(key)) return *known;
  std::string_view name = class_of(node);
  if (name.starts_with("N3egr")) name = name.substr(5, name.size() - 6);
  name.remove_prefix(std::min(name.find_first_not_of("0123456789"), name.size()));
  const GradientNode names{intern(name), intern(function_of_node(name))};
  node_names.store(key, names);
  return names;
}

std::vector<Tensor> inspect_all(const EagerTensors& tensors) {
  constexpr size_t kEagerTensorBytes = 64;
  const size_t bytes = tensors.end - tensors.begin;
  std::vector<Tensor> all;
  // If a release has another size, only the first can be found.
  const size_t readable = bytes % kEagerTensorBytes == 0 ? bytes : 1;
  for (size_t at = 0; at < readable; at += kEagerTensorBytes)
    all.push_back(inspect(reinterpret_cast<const EagerTensor*>(tensors.begin + at)));
  return all;
}

template <class Call>
void* run_as_backward_pass(const EagerTensors& roots, Call call) {
  void* result = nullptr;
  while_holding<InBackwardPass>([&](InBackwardPass& pass) {
    with_attached_engine([&](Engine& engine) { pass.enter(engine, inspect_all(roots)); });
    result = call();
  });
  return result;
}

// The input of a function that works in place looks trainable by now, because it is the output too.
void note_if_trainable_leaf(const EagerTensor* tensor) {
  const Abi& abi = Abi::get();
  const std::string_view function = Thread::current().function();
  if (function.empty() || function.ends_with('_') || !abi.autograd_meta_of || !abi.is_leaf || !abi.node_of ||
      !abi.requires_grad)
    return;
  AutogradMeta* meta = abi.autograd_meta_of(tensor);
  if (!meta || !abi.requires_grad(true, meta) || !abi.is_leaf(tensor)) return;
  const Tensor seen = inspect(tensor);
  if (seen.kind != Tensor::Kind::floats || use_of_block(seen.block.begin) == BlockUse::parameter) return;
  set_use_of_block(seen.block.begin, BlockUse::trainable_leaf);
  const uint64_t node = key_of_object(abi.node_of(tensor).get());
  ForwardCall call = forward_calls.find(node).value_or(ForwardCall{});
  call.leaf_block = seen.block.begin;
  forward_calls.store(node, call);
}

}  // namespace

PADDLE_HOOK(void, begin_event, PADDLE_BEGIN_EVENT, void* event, const char* name, int type, uint32_t level,
            int role) {
  real_begin_event(event, name, type, level, role);
  with_attached_engine([&](Engine&) { Thread::current().begin_event(event, name); });
}

PADDLE_HOOK(void, end_event, PADDLE_END_EVENT, void* event) {
  if (Thread* const thread = Thread::if_active()) thread->end_event(event);
  real_end_event(event);
}

PADDLE_HOOK(void, make_node, PADDLE_MAKE_NODE, void* node, size_t inputs, size_t outputs) {
  real_make_node(node, inputs, outputs);
  with_attached_engine([&](Engine& engine) {
    // A report needs the forward line only of a step that is checked.
    forward_calls.store(key_of_object(node), engine.is_checking()
                                                 ? ForwardCall{capture_python_stack(), current_module()}
                                                 : ForwardCall{});
  });
}

PADDLE_HOOK(void, link_node_to_input, "_ZN3egr12GradNodeBase14SetGradOutMetaERKN6paddle6TensorEm", void* node,
            const EagerTensor* input, size_t slot) {
  real_link_node_to_input(node, input, slot);
  with_attached_engine([&](Engine&) { note_if_trainable_leaf(input); });
}

// The backward pass checks each node just before it runs it.
PADDLE_HOOK(void, before_node, PADDLE_BEFORE_NODE, void* node) {
  real_before_node(node);
  with_attached_engine([&](Engine&) {
    BackwardPass* const pass = Thread::current().backward_pass();
    if (!pass) return;
    const ForwardCall forward = forward_calls.find(key_of_object(node)).value_or(ForwardCall{});
    if (use_of_block(forward.leaf_block) == BlockUse::trainable_leaf)
      set_use_of_block(forward.leaf_block, BlockUse::parameter);
    const GradientNode names = names_of(node);
    pass->node = {names.name, names.function, ++node_runs, forward.stack, forward.module};
  });
}

PADDLE_HOOK(void*, run_backward, PADDLE_RUN_BACKWARD, void* result, const EagerTensors& roots,
            void* gradients, bool retains, bool creates_graph, void* inputs, bool allows_unused,
            void* constants) {
  return run_as_backward_pass(roots, [&] {
    return real_run_backward(result, roots, gradients, retains, creates_graph, inputs, allows_unused,
                             constants);
  });
}

PADDLE_HOOK(void*, run_newer_backward, PADDLE_RUN_BACKWARD PADDLE_STRING, void* result,
            const EagerTensors& roots, void* gradients, bool retains, bool creates_graph, void* inputs,
            bool allows_unused, void* constants, void* dump_path) {
  return run_as_backward_pass(roots, [&] {
    return real_run_newer_backward(result, roots, gradients, retains, creates_graph, inputs, allows_unused,
                                   constants, dump_path);
  });
}

}  // namespace nanwatch::paddle
