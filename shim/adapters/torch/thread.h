// What one thread is doing in PyTorch: its nested operators, its backward node and its named ranges.
//
// Device work belongs to the innermost operator. Once an operator has enqueued work of its own, it also
// answers for those that it calls, since they may be reading its half-made results.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "adapters/torch/arguments.h"
#include "adapters/torch/schemas.h"
#include "base/of_this_thread.h"
#include "engine/named_range.h"
#include "lineage/operator_call.h"

namespace nanwatch::torch {

bool has_seen_loss_scaler();

class Thread {
 public:
  static Thread& current() { return of_this_thread<Thread>(); }
  // Null if this thread has never been in PyTorch.
  static Thread* if_active() { return of_this_thread_if_made<Thread>(); }

  // PyTorch's callbacks.
  void enter(Engine& engine, const RecordFunction* record);
  void leave(Engine& engine, const RecordFunction* record);

  // As in Adapter.
  void annotate(Selection& selection, WorkSite& site);
  bool is_in_operator() { return owner() != nullptr; }
  WorkScope& scope_of_operator(Engine& engine, const StreamRef& stream);
  bool copies_untyped_bytes();
  std::optional<Adapter::CopySource> source_of_copy(Range bytes) const;

  // Who is asking for a block.
  AllocSite alloc_site();
  // The site of a block that is being allocated by torch.empty or its like.
  std::optional<WorkSite> explicit_allocation(Engine& engine, int device);

 private:
  // One run of a backward node.
  struct Node {
    std::string_view name;
    uint64_t run = 0;
    StackId forward_stack = 0;
    ModuleId module = 0;
    StackId entry_stack = 0;  // where the node runs on the thread that called backward
  };

  // What is reset for each event.
  struct EventState {
    const RecordFunction* record = nullptr;
    const Schema* schema = nullptr;
    int64_t sequence_number = -1;
    std::optional<StackId> stack;
    ModuleId module = 0;
    std::optional<Node> node;
    NamedRange range;  // of an event that is neither an operator nor autograd's
    bool is_loss = false;
    bool is_observed = false;
    bool did_work_for_outer = false;
  };

  // An event that has begun and not ended: mostly an operator.
  struct OpenEvent : EventState {
    Arguments arguments;
    std::vector<Range> inner_outputs;  // of the operators that it called
    // Only under --save-inputs. Tensors on the host are kept alive until it is known whether to copy them.
    std::unique_ptr<OperatorCall> call;
    std::vector<HeldTensor> host_tensors;
    // An operator with no floats on a GPU among its arguments can have both, if it makes some.
    std::optional<WorkScope> on_cpu;
    std::optional<WorkScope> on_gpu;
  };

  struct OpenRange {
    const RecordFunction* record = nullptr;
    NamedRange range;
    std::string_view optimizer;  // its name, if it is an optimizer's step
    bool is_optimizer_noted = false;
  };

  void enter_range(Engine& engine, const RecordFunction* record);
  void enter_function(Engine& engine, OpenEvent& event);
  void enter_node(Engine& engine, OpenEvent& event);
  void leave_range(Engine& engine, const RecordFunction* record);
  void leave_operator(Engine& engine, OpenEvent& event, std::span<const IValue> results);

  void begin_work(Engine& engine, OpenEvent& event, const StreamRef& stream);
  void read_call(Engine& engine, OpenEvent& event);
  void hand_over_call(Engine& engine, OpenEvent& event, WorkScope& scope);
  void end_gpu_work(Engine& engine, OpenEvent& event, std::span<const IValue> results);
  void observe_outermost(Engine& engine, const StreamRef& stream);

  std::span<const std::unique_ptr<OpenEvent>> events() const { return {events_.data(), depth_}; }
  // The operator that the user's code called, if one is running.
  OpenEvent* outermost_operator();
  // The operator that answers for device work now.
  OpenEvent* owner();
  const Node* node() const;
  Surroundings surroundings_of(const OpenEvent& event);
  bool updates_a_shard(const OpenEvent& event) const;
  bool is_at_a_loss_or_decision();
  bool is_in_optimizer() const;
  void locate(OpenEvent& event) const;

  std::vector<std::unique_ptr<OpenEvent>> events_;  // kept beyond depth_, for their capacity
  size_t depth_ = 0;
  std::vector<OpenRange> ranges_;  // these do not nest with operators
  Schemas schemas_;
  bool has_run_backward_node_ = false;
  bool has_run_forward_ = false;
};

}  // namespace nanwatch::torch
