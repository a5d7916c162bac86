// What one thread is doing in PyTorch: its nested operators, its backward node and its named ranges.
//
// Device work belongs to the innermost operator. Once an operator has enqueued work of its own, it also
// answers for those that it calls, since they may be reading its half-made results.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "frameworks/torch_operator.h"

namespace nanwatch::torch {

class Thread final : public Framework {
 public:
  static Thread& current();
  // So that a child never inherits the tables that all threads share locked. Call it once.
  static void guard_tables_across_forks();

  void enter(Session& session, const RecordFunction* record);
  void leave(Session& session, const RecordFunction* record);

  // A site for a block that is being allocated by torch.empty or its like.
  std::optional<WorkSite> explicit_allocation(Session& session, int device);
  bool is_computing_a_statistic() const;
  bool is_at_a_loss_or_decision();
  bool is_in_optimizer() const;
  // Whether an operator that this one called has enqueued work.
  bool has_called_for_work(const Operator& op) const;
  // Who is asking for a block.
  AllocSite origin();
  // Checks what the operator that the user called is given, if that is a loss or decides something.
  void observe_outermost(Session& session, const Queue& queue);
  void observe_outermost_on_host(Session& session);

  Operation* operation() override;
  void annotate(Session& session, WorkSite& site) override;
  Source source_of(Range copied) override;

 private:
  struct Backward {
    std::string_view node;
    uint64_t run = 0;
    StackId forward_stack = 0;
    ModuleId module = 0;
    StackId entry_stack = 0;  // where the node runs on the thread that called backward
  };
  struct FrameState {
    const RecordFunction* record = nullptr;
    const Schema* schema = nullptr;
    int64_t sequence_number = -1;
    std::optional<StackId> stack;
    ModuleId module = 0;
    std::optional<Backward> backward;
    NamedRange event;  // of a frame that is neither an operator nor a backward node
    bool has_inner_work = false;
    bool is_loss = false;
    bool is_observed = false;
    bool did_work_for_outer = false;
  };
  struct Frame : FrameState {
    Operator op;
  };
  struct OpenRange {
    const RecordFunction* record = nullptr;
    NamedRange range;
    std::string_view optimizer;  // its name, if it is an optimizer's step
  };

  const Schema& schema_of(const RecordFunction* record, RecordScope scope);
  const Schema& schema_named(const RecordFunction* record, std::string_view name, RecordScope scope);
  void enter_function(Session& session, Frame& frame, const RecordFunction* record);
  void enter_node(Session& session, Frame& frame, const RecordFunction* record);
  void leave_frame(Session& session, Frame& frame, const RecordFunction* record);
  void leave_range(Session& session, const RecordFunction* record);

  std::span<const std::unique_ptr<Frame>> frames() const { return {frames_.data(), depth_}; }
  // The frame of the operator that the user's code called, if one is running.
  Frame* outermost_operator();
  Frame* owner();
  const Backward* backward() const;
  void locate(Frame& frame) const;
  WorkRef observation_of_outermost(Session& session, int device);

  std::vector<std::unique_ptr<Frame>> frames_;  // kept beyond depth_, for their capacity
  size_t depth_ = 0;
  std::vector<OpenRange> ranges_;  // these do not nest with operators
  std::unordered_multimap<std::string_view, std::pair<std::string_view, const Schema*>> schemas_;
  std::array<std::pair<const char*, const Schema*>, 256> recent_schemas_{};
  bool has_run_forward_ = false;
};

}  // namespace nanwatch::torch
