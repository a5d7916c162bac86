#include "frameworks/torch_thread.h"

#include <pthread.h>

#include <algorithm>
#include <map>

#include "base/fork.h"
#include "base/limits.h"
#include "frameworks/torch_forward.h"
#include "watch/host_check.h"
#include "watch/session.h"

namespace nanwatch::torch {
namespace {

constexpr std::string_view kOptimizerStep = "Optimizer.step#";
constexpr std::string_view kEngineEvent = "autograd::engine::evaluate_function: ";
// A range may end on another thread than it began on, and is then never seen to end.
constexpr size_t kMaxRanges = 64;
constexpr size_t kMaxSchemasPerThread = 1 << 14;

std::atomic<uint64_t> node_runs = 0;
std::atomic<int> last_graph_task = -1;
std::atomic<StackId> last_backward_call = 0;
std::atomic<bool> has_stepped_since_scaler_update = false;

// An event may be named afresh on every step, so all share one schema, which has no name.
const Schema& schema_of_events() {
  static const auto* const schema = new Schema;
  return *schema;
}

std::mutex& schemas_mutex() {
  static constinit std::mutex mutex;
  return mutex;
}

// Parsed once for the process, since reading a schema leaks a copy of it.
const Schema& shared_schema(const RecordFunction* record, std::string_view name, std::string_view overload,
                            RecordScope scope) {
  static auto* const schemas = new std::map<std::pair<const char*, const char*>, Schema>;
  const std::lock_guard lock(schemas_mutex());
  const auto [entry, is_new] = schemas->try_emplace({name.data(), overload.data()});
  if (!is_new) return entry->second;
  Schema& schema = entry->second =
      Schema::parse(name, overload, scope == RecordScope::function ? Abi::get().schema(record) : "");
  // These have one implementation for every device, and yet do the work themselves.
  const bool is_generic =
      schema.traits.is_copy || name.starts_with("aten::convolution") || name.starts_with("aten::mkldnn");
  const bool moves_no_data = schema.is_view || schema.traits.only_allocates || name == "aten::set_";
  schema.computes_on_host = schema.describes_outputs && !moves_no_data &&
                            (is_generic || !schema.is_aten || Abi::get().has_cpu_kernel(name, overload));
  return schema;
}

// For a backward pass that is given its gradient, the first node is all that tells where it starts.
void check_root(Session& session, const ForwardRecords::Record& forward) {
  const auto work = std::make_shared<Work>();
  work->kind = Work::Kind::loss;
  work->site = session.new_site(0);
  work->site.op = "backward";
  work->site.stack = forward.stack;

  const std::lock_guard lock(session.mutex);
  const std::vector<Piece> root = session.ledger.pieces({forward.result_address, forward.result_address + 1});
  if (root.empty() || !root.front().version->view || session.graphs.open_recording()) return;
  work->inputs.push_back({.view = *root.front().version->view, .version = root.front().version});
  session.judge.submit(work);
  session.judge.run();
}

}  // namespace

void Thread::guard_tables_across_forks() {
  hold_across_forks(ForwardRecords::mutex());
  hold_across_forks(overloads_mutex());
  hold_across_forks(schemas_mutex());
}

Thread& Thread::current() {
  ThreadActivity& activity = ThreadActivity::current();
  if (!activity.framework) {
    // Not a thread_local object: operators can still run after those have been destroyed.
    static const pthread_key_t key = [] {
      pthread_key_t made{};
      pthread_key_create(&made, [](void* thread) {
        ThreadActivity::current().framework = nullptr;
        delete static_cast<Thread*>(thread);
      });
      return made;
    }();
    auto* const thread = new Thread;
    pthread_setspecific(key, thread);
    activity.framework = thread;
  }
  return *static_cast<Thread*>(activity.framework);
}

void Thread::enter(Session& session, const RecordFunction* record) {
  const RecordScope scope = Abi::get().scope(record);
  if (scope == RecordScope::user_range) {
    if (ranges_.size() == kMaxRanges) {
      if (!session.selection.is_empty()) note_reached(Limit::range_depth);
      ranges_.erase(ranges_.begin());
    }
    const std::string_view name = Abi::get().name(record);
    ranges_.push_back({record, {&session, name}, name.starts_with(kOptimizerStep) ? intern(name) : ""});
    return;
  }
  if (depth_ == frames_.size()) frames_.push_back(std::make_unique<Frame>());
  Frame& frame = *frames_[depth_++];
  static_cast<FrameState&>(frame) = {record, &schema_of(record, scope)};
  if (frame.schema == &schema_of_events()) frame.event = {&session, Abi::get().name(record)};
  if (scope == RecordScope::backward_node) {
    enter_node(session, frame, record);
  } else {
    enter_function(session, frame, record);
  }
}

void Thread::leave(Session& session, const RecordFunction* record) {
  if (Abi::get().scope(record) == RecordScope::user_range) return leave_range(session, record);
  if (std::ranges::none_of(frames(), [&](const auto& frame) { return frame->record == record; })) return;
  // Frames above it have been left to end on another thread.
  for (bool is_found = false; !is_found; --depth_) {
    Frame& frame = *frames_[depth_ - 1];
    is_found = frame.record == record;
    leave_frame(session, frame, is_found ? record : nullptr);
  }
}

const Schema& Thread::schema_of(const RecordFunction* record, RecordScope scope) {
  // The names of PyTorch's own operators stay where they are, so their addresses are enough.
  const char* const name = Abi::get().name(record);
  auto& [known_name, schema] = recent_schemas_[reinterpret_cast<uintptr_t>(name) * 0x9E3779B97F4A7C15 >> 56];
  if (known_name == name) return *schema;
  const Schema& found = schema_named(record, name, scope);
  if (found.is_aten) std::tie(known_name, schema) = std::pair(name, &found);
  return found;
}

const Schema& Thread::schema_named(const RecordFunction* record, std::string_view name, RecordScope scope) {
  // An operator's name has a namespace, and so has the engine's event.
  if (scope == RecordScope::function && name.find("::") == std::string_view::npos) return schema_of_events();
  const std::string_view overload = Abi::get().overload(record);
  const auto [first, last] = schemas_.equal_range(name);
  for (auto known = first; known != last; ++known) {
    if (known->second.first == overload) return *known->second.second;
  }
  if (schemas_.size() == kMaxSchemasPerThread) schemas_.clear();
  const Schema& schema = shared_schema(record, intern(name), intern(overload), scope);
  schemas_.emplace(schema.name, std::pair(intern(overload), &schema));
  return schema;
}

void Thread::enter_function(Session& session, Frame& frame, const RecordFunction* record) {
  const Abi& abi = Abi::get();
  const Schema& schema = *frame.schema;
  // Gradients are summed between nodes, inside this event.
  if (schema.name.starts_with(kEngineEvent)) {
    frame.backward = {intern(schema.name.substr(kEngineEvent.size())), ++node_runs, last_backward_call};
    if (has_run_forward_) frame.backward->entry_stack = capture_python_stack();
    return;
  }
  if (schema.is_operator) frame.op.begin(schema, abi.inputs(record));
  Frame* const outermost = outermost_operator();
  // Autograd makes the first gradient of a scalar loss so.
  frame.is_loss =
      outermost == &frame && schema.name == "aten::ones_like" && innermost_python_function_is("_make_grads");

  if (session.config.devices.cpu && schema.computes_on_host && session.is_checking_all() &&
      std::ranges::none_of(frames(), [](const auto& open) {
        return open->op.has_begun_on_host() && open->schema->is_operator;
      })) {
    frame.op.begin_on_host(session);
  }

  frame.sequence_number = abi.sequence_number(record);
  if (frame.sequence_number < 0) return;
  has_run_forward_ = true;
  Frame& called = outermost ? *outermost : frame;
  locate(called);
  ForwardRecords::get().add({abi.current_thread(), frame.sequence_number, *called.stack, called.module});
  if (outermost == &frame) frame.op.note_parameters(session);
}

void Thread::enter_node(Session& session, Frame& frame, const RecordFunction* record) {
  const Abi& abi = Abi::get();
  session.after_backward = true;
  const std::optional<ForwardRecords::Record> forward =
      ForwardRecords::get().find(abi.forward_thread(record), abi.sequence_number(record));

  // The engine's event around the node stands for both, so that it keeps the forward line afterwards.
  const bool has_engine_event = depth_ > 1 && frames_[depth_ - 2]->schema->name.starts_with(kEngineEvent);
  if (!has_engine_event)
    frame.backward = {frame.schema->name, ++node_runs, last_backward_call, 0, capture_python_stack()};
  if (!forward) return;
  Backward& node = *frames_[depth_ - (has_engine_event ? 2 : 1)]->backward;
  node.forward_stack = forward->stack;
  node.module = forward->module;

  // Checkpointing runs a pass of its own inside a node, and that does not start from a loss.
  const bool is_nested =
      std::ranges::count_if(frames(), [](const auto& open) { return open->backward.has_value(); }) > 1;
  const int task = abi.current_graph_task();
  if (task <= last_graph_task) return;
  last_graph_task = task;
  if (!is_nested && forward->result_address != 0 && session.is_checking_all()) check_root(session, *forward);
}

void Thread::leave_frame(Session& session, Frame& frame, const RecordFunction* record) {
  if (!frame.schema->is_operator) return;
  const std::span<const IValue> results = record ? Abi::get().outputs(record) : std::span<const IValue>{};
  if (frame.op.has_begun_on_host()) frame.op.finish_on_host(session, results);
  if (frame.op.has_begun()) {
    frame.op.finish(session, results);
    for (const auto& open : frames()) open->has_inner_work = true;
    const auto differentiated = std::find_if(frames().rbegin(), frames().rend(),
                                             [](const auto& open) { return open->sequence_number >= 0; });
    if (differentiated != frames().rend()) {
      ForwardRecords::get().set_result(Abi::get().current_thread(), (*differentiated)->sequence_number,
                                       frame.op.result_address());
    }
  } else if (const Frame* outer = frame.did_work_for_outer ? owner() : nullptr;
             outer && outer->op.has_begun()) {
    frame.op.disown(session, outer->op.check().queue(), outer->op.check().work().site, results);
  }
  // A step that GradScaler skips never reaches the optimizer.
  if (frame.schema->traits.family == OperatorTraits::Family::update_scale && outermost_operator() == &frame &&
      !has_stepped_since_scaler_update.exchange(false)) {
    session.end_step();
  }
}

void Thread::leave_range(Session& session, const RecordFunction* record) {
  const auto range = std::ranges::find(ranges_, record, &OpenRange::record);
  if (range == ranges_.end()) return;
  const bool was_step = !range->optimizer.empty();
  ranges_.erase(range);
  // An optimizer that wraps another makes one step, not two.
  if (!was_step || is_in_optimizer()) return;
  has_stepped_since_scaler_update = true;
  session.end_step();
}

std::optional<WorkSite> Thread::explicit_allocation(Session& session, int device) {
  const Frame* const called = outermost_operator();
  if (!called || !called->schema->traits.only_allocates) return std::nullopt;
  WorkSite site = site_here(session, device);
  site.op = called->schema->name;
  site.left_out = session.selection.match(site).is_left_out();
  return site;
}

bool Thread::is_computing_a_statistic() const {
  return std::ranges::any_of(frames(), [](const auto& frame) { return frame->schema->traits.is_statistic; });
}

AllocSite Thread::origin() {
  if (const Backward* node = backward()) return {node->forward_stack, node->node};
  Frame* const called = outermost_operator();
  if (!called) return {capture_python_stack(), "PyTorch"};
  locate(*called);
  return {*called->stack, called->schema->name};
}

bool Thread::is_at_a_loss_or_decision() {
  const Frame* const called = outermost_operator();
  return called && (called->is_loss || called->schema->traits.decides || called->schema->traits.refuses_nan);
}

void Thread::observe_outermost(Session& session, const Queue& queue) {
  const WorkRef observation = observation_of_outermost(session, queue.device());
  if (!observation) return;
  Check check(session, queue, observation->site);
  check.work() = *observation;
  check.omit_placeholders();
  // The operators that this one calls may assert, and then no later scan runs.
  if (!observation->traits.may_assert) check.allow_batching();
  check.start();
  check.finish();
}

void Thread::observe_outermost_on_host(Session& session) {
  const WorkRef observation = observation_of_outermost(session, kHostDevice);
  if (!observation) return;
  start_on_host(session, *observation);
  finish_on_host(session, observation);
}

WorkRef Thread::observation_of_outermost(Session& session, int device) {
  Frame* const called = outermost_operator();
  if (!is_at_a_loss_or_decision() || called->is_observed) return nullptr;
  const std::optional<Input> input =
      called->op.first_input(device == kHostDevice ? Tensor::Kind::host_floats : Tensor::Kind::floats);
  if (!input) return nullptr;
  called->is_observed = true;

  auto work = std::make_shared<Work>();
  work->kind = called->is_loss ? Work::Kind::loss : Work::Kind::decision;
  work->traits = called->schema->traits;
  work->site = site_here(session, device);
  work->site.op = called->is_loss ? "backward" : called->schema->name;
  work->inputs.push_back(*input);
  if (called->is_loss) last_backward_call = work->site.stack;
  return work;
}

Operation* Thread::operation() {
  Frame* const frame = owner();
  if (frame && frame != frames().back().get()) frames().back()->did_work_for_outer = true;
  return frame ? &frame->op : nullptr;
}

void Thread::annotate(Session& session, WorkSite& site) {
  if (Frame* called = outermost_operator()) {
    locate(*called);
    site.stack = *called->stack;
    site.module = called->module;
    const Frame* const working = owner();
    const Schema& named =
        *(working && working->schema->traits.is_whole ? working : frames().back().get())->schema;
    site.op = named.describes_outputs ? named.name : std::string_view{};
  } else {
    site.stack = capture_python_stack();
    site.module = current_module();
  }
  if (is_in_optimizer()) site.phase = Phase::optimizer;
  if (const Backward* node = backward()) {
    site.phase = Phase::backward;
    site.node = node->node;
    site.node_run = node->run;
    site.forward_stack = node->forward_stack;
    if (site.module == 0) site.module = node->module;
    if (site.stack == node->entry_stack && node->forward_stack != 0) site.stack = 0;
  }

  for (OpenRange& open : ranges_) {
    open.range.enclose(session, site);
    if (!open.optimizer.empty()) site.optimizer = open.optimizer;
  }
  for (const auto& frame : frames()) {
    if (frame->schema->name.empty()) {
      frame->event.enclose(session, site);
    } else {
      site.scope = Scope::inside(site.scope, frame->schema->name, frame->schema->is_aten);
    }
  }
}

Framework::Source Thread::source_of(Range copied) {
  if (depth_ == 0 || !frames().back()->schema->is_aten) return {};
  return {true, frames().back()->op.input_at(copied)};
}

// Between two of PyTorch's own operators there is no code of the user's.
Thread::Frame* Thread::outermost_operator() {
  if (depth_ == 0 || !frames().back()->schema->is_operator) return nullptr;
  size_t level = depth_ - 1;
  while (level > 0 && frames_[level - 1]->schema->is_aten) --level;
  return frames_[level].get();
}

Thread::Frame* Thread::owner() {
  for (const auto& frame : frames()) {
    if (frame->op.has_begun() || frame->schema->traits.is_whole) return frame.get();
  }
  return depth_ > 0 && frames().back()->schema->describes_outputs ? frames().back().get() : nullptr;
}

const Thread::Backward* Thread::backward() const {
  const auto frame = std::find_if(frames().rbegin(), frames().rend(),
                                  [](const auto& open) { return open->backward.has_value(); });
  return frame == frames().rend() ? nullptr : &*(*frame)->backward;
}

bool Thread::is_in_optimizer() const {
  return std::ranges::any_of(ranges_, [](const OpenRange& open) { return !open.optimizer.empty(); });
}

bool Thread::has_called_for_work(const Operator& op) const {
  return std::ranges::any_of(frames(),
                             [&](const auto& frame) { return &frame->op == &op && frame->has_inner_work; });
}

void Thread::locate(Frame& frame) const {
  if (frame.stack) return;
  // Autograd's own threads run no Python, and their C++ frames say nothing that the forward line does not.
  const Backward* const node = backward();
  frame.stack = node && node->forward_stack != 0 && !runs_python() ? 0 : capture_python_stack();
  frame.module = current_module();
}

}  // namespace nanwatch::torch
