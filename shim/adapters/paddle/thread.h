// What one thread is doing in Paddle, around the operator that it runs.
#pragma once

#include <optional>
#include <vector>

#include "adapters/paddle/graph_nodes.h"
#include "adapters/paddle/operators.h"
#include "adapters/paddle/optimizer_steps.h"
#include "adapters/paddle/tensors.h"
#include "base/of_this_thread.h"

namespace nanwatch::paddle {

// One run of an eager gradient formula.
struct GradientNode {
  std::string_view name;      // such as ScaleGradNode
  std::string_view function;  // such as scale_grad
  uint64_t run = 0;
  StackId forward_stack = 0;
  ModuleId module = 0;
};

struct BackwardPass {
  StackId stack = 0;
  std::vector<Tensor> losses;  // until they have been judged
  GradientNode node;
};

class Thread {
 public:
  static Thread& current() { return of_this_thread<Thread>(); }
  // Null if this thread has never been in Paddle.
  static Thread* if_active() { return of_this_thread_if_made<Thread>(); }

  // The profiler's events, which are made even while it is off. `name` need not last.
  void begin_event(const void* event, std::string_view name);
  void end_event(const void* event);

  // Before an operator, and with no facts before anything else that shows where Python is.
  void note_activity(Engine& engine, const OperatorFacts& facts = {});
  void annotate(WorkSite& site) const;
  // What Paddle calls the operator whose kernel this is.
  std::string_view name_of_operator(const Config& config, std::string_view kernel,
                                    const OperatorFacts& facts) const;
  // The eager function that is running, such as add_.
  std::string_view function() const { return events_.empty() ? std::string_view{} : events_.back().function; }
  // Whether it is inside Python's `/`.
  bool is_dividing() const;

  BackwardPass* backward_pass() const { return backward_pass_; }
  const GraphNode* graph_node() const { return graph_node_; }
  // The node that will run next, if it is given this context.
  void prepare_node(const KernelContext* context, const GraphNode& node) { prepared_ = {context, node}; }

  bool is_at_a_loss() const;
  // The first operator of a backward pass lends its stream for this.
  void observe_losses(Engine& engine, const StreamRef& stream);

  // The tensor that Python is reading, if it is.
  const std::optional<Tensor>& read_tensor() const { return read_tensor_; }
  void set_read_tensor(const std::optional<Tensor>& tensor) { read_tensor_ = tensor; }

 private:
  friend class InBackwardPass;
  friend class InGraphNode;

  struct Event {
    const void* event = nullptr;
    std::string_view function;  // empty for a division
  };

  std::vector<Event> events_;
  OptimizerSteps steps_;
  BackwardPass* backward_pass_ = nullptr;
  const GraphNode* graph_node_ = nullptr;
  std::pair<const KernelContext*, GraphNode> prepared_;
  std::optional<Tensor> read_tensor_;
};

// Once entered, each of these holds for the thread until it is destroyed.

class InBackwardPass {
 public:
  ~InBackwardPass();
  void enter(Engine& engine, std::vector<Tensor> roots);

 private:
  Thread* thread_ = nullptr;
  BackwardPass* outer_ = nullptr;
  BackwardPass pass_;
};

// This one holds for the executor's threads too.
class InProgram {
 public:
  ~InProgram();
  void enter();

 private:
  bool is_entered_ = false;
};

class InGraphNode {
 public:
  ~InGraphNode();
  void enter(const GraphNode& node);
  void enter_if_prepared(const KernelContext* context);

 private:
  Thread* thread_ = nullptr;
  const GraphNode* outer_ = nullptr;
  GraphNode node_;
};

}  // namespace nanwatch::paddle
