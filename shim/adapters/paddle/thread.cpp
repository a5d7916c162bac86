#include "adapters/paddle/thread.h"

#include <atomic>

#include "adapters/paddle/checker_names.h"
#include "engine/sites.h"

namespace nanwatch::paddle {
namespace {

constexpr std::string_view kEagerEvent = " dygraph";

// Under to_static, a backward pass runs its graph on the executor's threads.
constinit std::atomic<int> running_passes = 0;
// Where Executor.run was called. 0 if none is running, or several.
constinit std::atomic<StackId> running_program = 0;
constinit std::atomic<int> running_programs = 0;

}  // namespace

void Thread::begin_event(const void* event, std::string_view name) {
  if (name.ends_with(kEagerEvent)) {
    name.remove_suffix(kEagerEvent.size());
    events_.push_back({event, intern(name)});
  } else if (name.starts_with("__div__ ")) {
    events_.push_back({event});
  }
}

void Thread::end_event(const void* event) {
  std::erase_if(events_, [&](const Event& open) { return open.event == event; });
}

void Thread::note_activity(Engine& engine, const OperatorFacts& facts) {
  if (!graph_node_) return steps_.note_activity(engine);
  if (facts.updates_parameter) OptimizerSteps::note_update_in_graph();
  if (facts.is_gradient) engine.note_backward_pass();
}

void Thread::annotate(WorkSite& site) const {
  // The C++ frames of an executor's thread say nothing.
  site.stack = runs_python() ? capture_python_stack() : running_program.load();
  site.module = current_module();
  if (graph_node_) {
    site.sources = graph_node_->sources;
    site.phase = running_passes > 0 ? Phase::backward : graph_node_->phase;
    return;
  }
  site.optimizer = steps_.running();
  if (!site.optimizer.empty()) site.phase = Phase::optimizer;
  if (!backward_pass_) return;
  const GradientNode& node = backward_pass_->node;
  site.phase = Phase::backward;
  site.node = node.name;
  site.node_run = node.run;
  site.forward_stack = node.forward_stack;
  // Otherwise the user's own code is computing the gradient.
  if (site.stack != backward_pass_->stack || node.forward_stack == 0) return;
  site.stack = 0;
  site.module = node.module;
}

std::string_view Thread::name_of_operator(const Config& config, std::string_view kernel,
                                          const OperatorFacts& facts) const {
  if (graph_node_) return graph_node_->name;
  if (!function().empty()) return mirrors_checker(config) ? checkers_name_of(function()) : function();
  // Some gradients borrow a forward kernel. A fill only stands in for a gradient that is missing.
  const bool is_borrowed = backward_pass_ && !backward_pass_->node.function.empty() && !facts.is_gradient &&
                           !facts.writes_constants;
  return is_borrowed ? backward_pass_->node.function : kernel;
}

bool Thread::is_dividing() const {
  return std::ranges::any_of(events_, [](const Event& event) { return event.function.empty(); });
}

bool Thread::is_at_a_loss() const {
  return (backward_pass_ && !backward_pass_->losses.empty()) || (graph_node_ && graph_node_->gives_loss);
}

void Thread::observe_losses(Engine& engine, const StreamRef& stream) {
  if (!backward_pass_) return;
  std::vector<Input> losses;
  std::erase_if(backward_pass_->losses, [&](const Tensor& loss) {
    if (loss.is_on_cpu == stream.is_cpu()) losses.push_back(loss.as_input());
    return loss.is_on_cpu == stream.is_cpu();
  });
  if (losses.empty()) return;
  WorkSite site = engine.sites().blank(stream.device());
  site.op = "backward";
  site.stack = backward_pass_->stack;
  engine.observe(stream, {Work::Kind::loss, site, std::move(losses)});
}

InBackwardPass::~InBackwardPass() {
  if (!thread_) return;
  thread_->backward_pass_ = outer_;
  --running_passes;
}

void InBackwardPass::enter(Engine& engine, std::vector<Tensor> roots) {
  thread_ = &Thread::current();
  ++running_passes;
  outer_ = std::exchange(thread_->backward_pass_, &pass_);
  thread_->note_activity(engine);
  engine.note_backward_pass();
  pass_.stack = capture_python_stack();
  // Recomputation runs a pass of its own inside a node, and that does not start from a loss.
  if (outer_) return;
  std::erase_if(roots, [](const Tensor& root) { return root.kind != Tensor::Kind::floats; });
  pass_.losses = std::move(roots);
}

InProgram::~InProgram() {
  if (!is_entered_) return;
  running_program = 0;
  --running_programs;
}

void InProgram::enter() {
  is_entered_ = true;
  running_program = ++running_programs == 1 && runs_python() ? capture_python_stack() : 0;
}

InGraphNode::~InGraphNode() {
  if (thread_) thread_->graph_node_ = outer_;
}

void InGraphNode::enter(const GraphNode& node) {
  thread_ = &Thread::current();
  node_ = node;
  outer_ = std::exchange(thread_->graph_node_, &node_);
}

void InGraphNode::enter_if_prepared(const KernelContext* context) {
  auto& [prepared_context, node] = Thread::current().prepared_;
  if (std::exchange(prepared_context, nullptr) == context) enter(node);
}

}  // namespace nanwatch::paddle
