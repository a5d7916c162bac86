#include "adapters/torch/thread.h"

#include <algorithm>
#include <atomic>

#include "adapters/torch/forward_operators.h"
#include "adapters/torch/saved_call.h"
#include "adapters/torch/state_census.h"
#include "base/limits.h"
#include "engine/sites.h"
#include "engine/tensor_copies.h"
#include "lineage/input_copies.h"

namespace nanwatch::torch {
namespace {

constexpr std::string_view kOptimizerStep = "Optimizer.step#";
constexpr std::string_view kAutogradEvent = "autograd::engine::evaluate_function: ";
// A range may end on another thread than it began on, and is then never seen to end.
constexpr size_t kMaxRanges = 64;
constexpr size_t kMaxInnerOutputs = 16;

// Autograd runs a backward pass on other threads than the one that asked for it.
ForwardOperators forward_operators;
std::atomic<uint64_t> node_runs = 0;
std::atomic<int> last_graph_task = -1;
std::atomic<StackId> last_backward_call = 0;
std::atomic<bool> has_stepped_since_scaler_update = false;
std::atomic<bool> is_scaler_in_use = false;

// For a backward pass that is given its gradient, the first node is all that tells where it starts.
void observe_root(Engine& engine, const ForwardOperator& forward) {
  WorkSite site = engine.sites().blank(0);
  site.op = "backward";
  site.stack = forward.stack;
  engine.observe_loss_at(forward.result_address, site);
}

}  // namespace

bool has_seen_loss_scaler() {
  return is_scaler_in_use;
}

void Thread::enter(Engine& engine, const RecordFunction* record) {
  const RecordScope scope = Abi::get().scope(record);
  if (scope == RecordScope::user_range) return enter_range(engine, record);
  if (depth_ == events_.size()) events_.push_back(std::make_unique<OpenEvent>());
  OpenEvent& event = *events_[depth_++];
  static_cast<EventState&>(event) = {record, &schemas_.of(record, scope)};
  event.inner_outputs.clear();
  if (event.schema->name.empty()) event.range = {&engine.selection(), Abi::get().name(record)};
  if (scope == RecordScope::backward_node) {
    enter_node(engine, event);
  } else {
    enter_function(engine, event);
  }
}

void Thread::leave(Engine& engine, const RecordFunction* record) {
  if (Abi::get().scope(record) == RecordScope::user_range) return leave_range(engine, record);
  if (std::ranges::none_of(events(), [&](const auto& event) { return event->record == record; })) return;
  // Events above it have been left to end on another thread.
  for (bool is_found = false; !is_found; --depth_) {
    OpenEvent& event = *events_[depth_ - 1];
    is_found = event.record == record;
    if (event.schema->is_operator)
      leave_operator(engine, event, is_found ? Abi::get().outputs(record) : std::span<const IValue>{});
  }
}

void Thread::annotate(Selection& selection, WorkSite& site) {
  if (OpenEvent* called = outermost_operator()) {
    locate(*called);
    site.stack = *called->stack;
    site.module = called->module;
    const OpenEvent* const working = owner();
    const Schema& named =
        *(working && working->schema->facts.is_atomic ? working : events().back().get())->schema;
    site.op = named.describes_outputs ? named.name : std::string_view{};
    if (named.facts.is_copy && innermost_python_function_is("_load_from_state_dict"))
      site.checkpoint = Checkpoint::loading;
  } else {
    site.stack = capture_python_stack();
    site.module = current_module();
  }
  if (is_in_optimizer()) site.phase = Phase::optimizer;
  if (const Node* running = node()) {
    site.phase = Phase::backward;
    site.node = running->name;
    site.node_run = running->run;
    site.forward_stack = running->forward_stack;
    if (site.module == 0) site.module = running->module;
    if (site.stack == running->entry_stack && running->forward_stack != 0) site.stack = 0;
  }
  for (OpenRange& open : ranges_) {
    open.range.enclose(selection, site);
    if (!open.optimizer.empty()) site.optimizer = open.optimizer;
  }
  for (const auto& event : events()) {
    if (event->schema->name.empty()) {
      event->range.enclose(selection, site);
    } else {
      site.scope = Scope::inside(site.scope, event->schema->name, event->schema->is_aten);
    }
  }
}

WorkScope& Thread::scope_of_operator(Engine& engine, const StreamRef& stream) {
  OpenEvent& event = *owner();
  if (&event != events().back().get()) events().back()->did_work_for_outer = true;
  if (!event.on_gpu) begin_work(engine, event, stream);
  return *event.on_gpu;
}

// torch.load fills a storage by a copy of bytes, and resize_ moves the old elements by one.
bool Thread::copies_untyped_bytes() {
  const OpenEvent& event = *owner();
  const OperatorFacts& facts = event.schema->facts;
  return !event.on_gpu && (facts.only_allocates || (facts.is_copy && !event.arguments.first_input(false)));
}

std::optional<Adapter::CopySource> Thread::source_of_copy(Range bytes) const {
  if (depth_ == 0 || !events().back()->schema->is_aten) return std::nullopt;
  const std::optional<Input> floats = events().back()->arguments.input_at(bytes);
  // torch.save copies a storage as bytes, whose type only the ledger knows.
  if (!floats && note_checkpoint_being_saved()) return std::nullopt;
  return Adapter::CopySource{floats};
}

AllocSite Thread::alloc_site() {
  if (const Node* running = node()) return {running->forward_stack, running->name};
  OpenEvent* const called = outermost_operator();
  // While operators are not listened to, autograd's threads have no line to give.
  if (!called && !runs_python() && has_run_backward_node_ && Abi::get().current_graph_task() >= 0)
    return {0, "a backward pass"};
  if (!called) return {capture_python_stack(), "PyTorch"};
  locate(*called);
  return {*called->stack, called->schema->name};
}

std::optional<WorkSite> Thread::explicit_allocation(Engine& engine, int device) {
  const OpenEvent* const called = outermost_operator();
  if (!called || !called->schema->facts.only_allocates) return std::nullopt;
  WorkSite site = engine.sites().here(device);
  site.op = called->schema->name;
  return engine.sites().selected(site);
}

void Thread::enter_range(Engine& engine, const RecordFunction* record) {
  if (ranges_.size() == kMaxRanges) {
    if (!engine.selection().is_empty()) note_reached(Limit::range_depth);
    ranges_.erase(ranges_.begin());
  }
  const std::string_view name = Abi::get().name(record);
  ranges_.push_back(
      {record, {&engine.selection(), name}, name.starts_with(kOptimizerStep) ? intern(name) : ""});
}

void Thread::enter_function(Engine& engine, OpenEvent& event) {
  const Abi& abi = Abi::get();
  const Schema& schema = *event.schema;
  // Gradients are summed between nodes, inside this event.
  if (schema.name.starts_with(kAutogradEvent)) {
    event.node = {intern(schema.name.substr(kAutogradEvent.size())), ++node_runs, last_backward_call};
    if (has_run_forward_) event.node->entry_stack = capture_python_stack();
    return;
  }
  if (schema.is_operator) event.arguments.bind(schema, abi.inputs(event.record));
  if (!engine.config().save_inputs.empty()) read_call(engine, event);
  OpenEvent* const outermost = outermost_operator();
  for (OpenRange& open : ranges_) {
    if (!open.optimizer.empty() && !open.is_optimizer_noted)
      open.is_optimizer_noted = note_running_optimizer();
  }
  // This is how autograd makes the first gradient of a scalar loss.
  event.is_loss =
      outermost == &event && schema.name == "aten::ones_like" && innermost_python_function_is("_make_grads");

  // No launch announces work on the CPU, so its scope begins with the operator.
  if (engine.config().devices.cpu && schema.computes_on_host && engine.is_checking_all() &&
      std::ranges::none_of(events(), [](const auto& open) { return open->on_cpu.has_value(); }) &&
      !event.arguments.has_floats_on_gpu()) {
    begin_work(engine, event, StreamRef::cpu());
  }

  event.sequence_number = abi.sequence_number(event.record);
  if (event.sequence_number < 0) return;
  has_run_forward_ = true;
  OpenEvent& called = outermost ? *outermost : event;
  locate(called);
  forward_operators.add(abi.current_thread(), event.sequence_number, {*called.stack, called.module});
  if (outermost == &event) event.arguments.note_parameters(engine);
}

void Thread::enter_node(Engine& engine, OpenEvent& event) {
  const Abi& abi = Abi::get();
  engine.note_backward_pass();
  has_run_backward_node_ = true;
  const std::optional<ForwardOperator> forward =
      forward_operators.find(abi.forward_thread(event.record), abi.sequence_number(event.record));
  // Autograd's event around the node stands for both, so that it keeps the forward line afterwards.
  const bool is_enclosed = depth_ > 1 && events_[depth_ - 2]->schema->name.starts_with(kAutogradEvent);
  if (!is_enclosed)
    event.node = {event.schema->name, ++node_runs, last_backward_call, 0, capture_python_stack()};
  if (!forward) return;
  Node& running = *events_[depth_ - (is_enclosed ? 2 : 1)]->node;
  running.forward_stack = forward->stack;
  running.module = forward->module;

  // Checkpointing runs a pass of its own inside a node, and that does not start from a loss.
  const bool is_nested =
      std::ranges::count_if(events(), [](const auto& open) { return open->node.has_value(); }) > 1;
  const int task = abi.current_graph_task();
  if (task <= last_graph_task) return;
  last_graph_task = task;
  if (!is_nested && forward->result_address != 0 && engine.is_checking_all()) observe_root(engine, *forward);
}

void Thread::leave_range(Engine& engine, const RecordFunction* record) {
  const auto range = std::ranges::find(ranges_, record, &OpenRange::record);
  if (range == ranges_.end()) return;
  const bool was_step = !range->optimizer.empty();
  ranges_.erase(range);
  // An optimizer that wraps another makes one step, not two.
  if (!was_step || is_in_optimizer()) return;
  has_stepped_since_scaler_update = true;
  engine.end_step();
}

void Thread::leave_operator(Engine& engine, OpenEvent& event, std::span<const IValue> results) {
  if (event.on_cpu) {
    event.arguments.describe_outputs(engine, *event.on_cpu, results);
    event.on_cpu->end();
    event.on_cpu.reset();
    event.arguments.release();
  }
  if (event.on_gpu) {
    end_gpu_work(engine, event, results);
  } else if (OpenEvent* outer = event.did_work_for_outer ? owner() : nullptr; outer && outer->on_gpu) {
    note_intermediates(*outer->on_gpu, results);
  }
  event.call.reset();
  event.host_tensors.clear();
  if (event.schema->facts.traits.scaler_part != Traits::ScalerPart::none) is_scaler_in_use = true;
  // A step that GradScaler skips never reaches the optimizer.
  if (event.schema->facts.traits.scaler_part == Traits::ScalerPart::updates_scale &&
      outermost_operator() == &event && !has_stepped_since_scaler_update.exchange(false)) {
    engine.end_step();
  }
}

void Thread::begin_work(Engine& engine, OpenEvent& event, const StreamRef& stream) {
  const WorkSite site = engine.sites().here(stream.device());
  WorkScope& scope = (stream.is_cpu() ? event.on_cpu : event.on_gpu).emplace(engine.begin(stream, site));
  // PyTorch never updates its graphs.
  scope.omit_placeholders();
  observe_outermost(engine, stream);
  // No scan runs after a fault, and those that do run clear the launches before them of suspicion.
  if (event.schema->facts.may_assert) scope.follow_earlier_scans();
  // An operator may overwrite what those that it called have written, as addmm does its bias.
  for (const Range& range : event.inner_outputs) scope.note_overwrite(range);
  event.arguments.describe_inputs(engine, scope, surroundings_of(event));
  if (event.call) hand_over_call(engine, event, scope);
  scope.start();
}

// Most of an operator's arguments are gone by its first launch.
void Thread::read_call(Engine& engine, OpenEvent& event) {
  const Schema& schema = *event.schema;
  if (!schema.describes_outputs || schema.is_view || !engine.is_checking()) return;
  event.call = std::make_unique<OperatorCall>(call_of(schema, Abi::get().inputs(event.record)));
  // A copy that has to convert its source first calls another.
  const auto is_copy = [](const auto& open) { return open->schema->facts.is_copy; };
  if (schema.facts.is_copy && is_upload(*event.call) && std::ranges::count_if(events(), is_copy) == 1)
    keep_upload(*event.call, engine.sites().here(0));
}

void Thread::hand_over_call(Engine& engine, OpenEvent& event, WorkScope& scope) {
  const StreamRef& stream = scope.stream();
  event.host_tensors = event.arguments.hold_host_tensors();
  if (stream.is_cpu()) return describe_call(scope.work(), *event.call);
  describe_call(scope.work(), std::move(*std::exchange(event.call, nullptr)));
  // This one may overwrite the arguments of those that called it, which have yet to launch anything.
  for (const auto& outer : events()) {
    if (outer->call && !stream.is_capturing())
      copy_overwritten_tensors(engine.driver(), stream, *outer->call);
  }
}

void Thread::end_gpu_work(Engine& engine, OpenEvent& event, std::span<const IValue> results) {
  WorkScope& scope = *event.on_gpu;
  event.arguments.describe_outputs(engine, scope, results);
  for (const auto& open : events()) {
    if (open.get() == &event || !open->schema->is_aten) continue;
    for (const Output& output : scope.work().outputs) open->inner_outputs.push_back(output.view.span());
    if (open->inner_outputs.size() > kMaxInnerOutputs) open->inner_outputs = {{0, UINT64_MAX}};
  }
  scope.end_on(scope.has_used_other_streams() ? Abi::get().current_stream(scope.stream().device())
                                              : scope.stream().handle());
  event.on_gpu.reset();
  event.arguments.release();

  const auto differentiated = std::find_if(events().rbegin(), events().rend(),
                                           [](const auto& open) { return open->sequence_number >= 0; });
  if (differentiated == events().rend()) return;
  forward_operators.set_result(Abi::get().current_thread(), (*differentiated)->sequence_number,
                               event.arguments.result_address());
}

// Judges what the operator that the user called is given, if that is a loss or decides something.
void Thread::observe_outermost(Engine& engine, const StreamRef& stream) {
  OpenEvent* const called = outermost_operator();
  if (!is_at_a_loss_or_decision() || called->is_observed) return;
  const std::optional<Input> input = called->arguments.first_input(stream.is_cpu());
  if (!input) return;
  called->is_observed = true;
  WorkSite site = engine.sites().here(stream.device());
  site.op = called->is_loss ? "backward" : called->schema->name;
  if (called->is_loss) last_backward_call = site.stack;
  const OperatorFacts& facts = called->schema->facts;
  // The operators that it calls may assert, and then no later scan runs.
  engine.observe(stream, {.kind = called->is_loss ? Work::Kind::loss : Work::Kind::decision,
                          .site = site,
                          .inputs = {*input},
                          .traits = facts.traits,
                          .allows_batching = !facts.may_assert,
                          .omits_placeholders = true});
}

// Between two of PyTorch's own operators there is no code of the user's.
Thread::OpenEvent* Thread::outermost_operator() {
  if (depth_ == 0 || !events().back()->schema->is_operator) return nullptr;
  size_t level = depth_ - 1;
  while (level > 0 && events_[level - 1]->schema->is_aten) --level;
  return events_[level].get();
}

Thread::OpenEvent* Thread::owner() {
  for (const auto& event : events()) {
    if (event->on_gpu || event->schema->facts.is_atomic) return event.get();
  }
  return depth_ > 0 && events().back()->schema->describes_outputs ? events().back().get() : nullptr;
}

const Thread::Node* Thread::node() const {
  const auto event = std::find_if(events().rbegin(), events().rend(),
                                  [](const auto& open) { return open->node.has_value(); });
  return event == events().rend() ? nullptr : &*(*event)->node;
}

Surroundings Thread::surroundings_of(const OpenEvent& event) {
  Surroundings around{.updates_a_shard = updates_a_shard(event)};
  for (const auto& open : events()) {
    const OperatorFacts& facts = open->schema->facts;
    around.is_in_statistic |= facts.is_statistic;
    around.is_in_test |= facts.traits.use == Traits::Use::tests;
    around.passes_over_nan |= facts.traits.passes_over_nan;
  }
  if (const OpenEvent* const called = outermost_operator()) {
    around.is_users_comparison = called->schema->facts.traits.use == Traits::Use::compares;
    if (called != &event && called->schema->facts.flattens_batch)
      around.samples = called->arguments.leading_size();
  }
  return around;
}

// A subclass such as DTensor hands its operator on, with its own plain tensors in its place.
bool Thread::updates_a_shard(const OpenEvent& event) const {
  return is_in_optimizer() && std::ranges::any_of(events(), [&](const auto& outer) {
           return outer.get() != &event && outer->schema == event.schema &&
                  outer->arguments.writes_trainable_leaf();
         });
}

bool Thread::is_at_a_loss_or_decision() {
  const OpenEvent* const called = outermost_operator();
  return called &&
         (called->is_loss || called->schema->facts.decides || called->schema->facts.traits.refuses_nan);
}

bool Thread::is_in_optimizer() const {
  return std::ranges::any_of(ranges_, [](const OpenRange& open) { return !open.optimizer.empty(); });
}

// Finds the event's stack and module, the first time that they are needed.
void Thread::locate(OpenEvent& event) const {
  if (event.stack) return;
  // Autograd's own threads run no Python, and their C++ frames say nothing that the forward line does not.
  const Node* const running = node();
  event.stack = running && running->forward_stack != 0 && !runs_python() ? 0 : capture_python_stack();
  event.module = current_module();
}

}  // namespace nanwatch::torch
