#include "adapters/tensorflow/compiled.h"

#include "adapters/tensorflow/graphs.h"
#include "adapters/tensorflow/operators.h"
#include "adapters/tensorflow/training.h"
#include "engine/sites.h"

namespace nanwatch::tensorflow {
namespace {

constexpr int kMaxCallDepth = 8;
constexpr int kMaxHopsFromLoss = 8;

// The loss that a value is a sum or a mean of, so that one is finite only if the other is.
std::optional<Loss> loss_within(const Graph& graph, Edge edge, int hops = 0) {
  if (!edge.node || edge.node->caller.phase != Phase::forward || hops > kMaxHopsFromLoss) return std::nullopt;
  const auto loss = graph.losses.find(edge.node->name);
  // A scaled loss may overflow.
  if (loss != graph.losses.end() && loss->second.output == edge.index &&
      edge.node->caller.purpose != Caller::Purpose::scales_loss)
    return loss->second;
  if (!is_one_of(edge.node->type,
                 {"Identity", "Cast", "Reshape", "ExpandDims", "Squeeze", "AddV2", "Mul", "Sum", "Mean"}))
    return std::nullopt;
  for (const Edge& input : edge.node->inputs) {
    if (const std::optional<Loss> found = loss_within(graph, input, hops + 1)) return found;
  }
  return std::nullopt;
}

class Planner {
 public:
  Planner(const Graphs& all, const Function& function, int depth)
      : all_(all), function_(function), depth_(depth) {}

  TrainingPlan run() {
    plan_.argument_count = function_.arguments.size();
    for (const auto& [name, node] : function_.graph->nodes) {
      plan_.has_backward |= node.caller.phase == Phase::backward;
      if (!node.functions.empty()) add_call(node);
      if (node.type == "ReadVariableOp" && node.caller.purpose == Caller::Purpose::scales_loss)
        plan_.scale = argument_at(node, 0);
      if (const OperatorFacts facts = facts_of(node.type); facts.writes_variables()) add_write(node, facts);
    }
    for (size_t position = 0; position < function_.results.size(); ++position) {
      if (takes_loss(function_.results[position])) plan_.loss_results.push_back(static_cast<int>(position));
    }
    return std::move(plan_);
  }

 private:
  // The position among the function's arguments of one of a node's inputs.
  std::optional<int> argument_at(const Node& node, size_t input) const {
    if (input >= node.inputs.size() || !node.inputs[input].node) return std::nullopt;
    const auto argument = std::ranges::find(function_.arguments, node.inputs[input].node);
    if (argument == function_.arguments.end()) return std::nullopt;
    return static_cast<int>(argument - function_.arguments.begin());
  }

  void add_argument(std::vector<int>& positions, const Node& node, size_t input) const {
    if (const std::optional<int> position = argument_at(node, input)) positions.push_back(*position);
  }

  bool takes_loss(Edge edge) {
    const std::optional<Loss> loss = loss_within(*function_.graph, edge);
    if (loss) plan_.loss_stack = loss->stack;
    return loss.has_value();
  }

  void add_write(const Node& node, const OperatorFacts& facts) {
    add_argument(plan_.written, node, 0);
    plan_.has_optimizer |= facts.is_optimizer || node.caller.phase == Phase::optimizer;
    if (node.caller.purpose == Caller::Purpose::keeps_statistics) add_argument(plan_.statistics, node, 0);
    if (node.inputs.size() == 2 && takes_loss(node.inputs[1])) add_argument(plan_.loss_trackers, node, 0);
  }

  void add_call(const Node& node) {
    for (const std::string& name : node.functions) {
      const Function* const called = depth_ < kMaxCallDepth ? all_.function(name) : nullptr;
      if (!called) continue;
      const TrainingPlan inner = Planner(all_, *called, depth_ + 1).run();
      plan_.has_backward |= inner.has_backward;
      plan_.has_optimizer |= inner.has_optimizer;
      if (inner.loss_stack != 0) plan_.loss_stack = inner.loss_stack;
      // A condition takes its predicate first.
      const size_t first = node.type.ends_with("If") || node.type.ends_with("Case");
      for (const int position : inner.loss_trackers)
        add_argument(plan_.loss_trackers, node, first + position);
      for (const int position : inner.written) add_argument(plan_.written, node, first + position);
      for (const int position : inner.statistics) add_argument(plan_.statistics, node, first + position);
      if (inner.scale) plan_.scale = argument_at(node, first + *inner.scale);
    }
  }

  const Graphs& all_;
  const Function& function_;
  int depth_;
  TrainingPlan plan_;
};

}  // namespace

TrainingPlan plan_of(std::string_view function) {
  const auto all = graphs().lock();
  const Function* const known = all->function(function);
  return known ? Planner(*all, *known, 0).run() : TrainingPlan{};
}

CompiledCall::CompiledCall(Engine& engine, const TrainingPlan& plan, Arguments arguments)
    : plan_(plan), arguments_(arguments), stream_(stream_of(engine, arguments)) {
  if (plan.has_backward) note_backward_pass(engine);
  site_ = engine.sites().here(stream_.device());
  const std::optional<TensorView> scale =
      plan.scale ? floats_in(value_of(variable_at(*plan.scale))) : std::nullopt;
  if (!scale || stream_.is_cpu() || !is_checked(engine, stream_)) return;
  describe_scale(scale_.emplace(engine.begin(stream_, site_)).work(), *scale);
  scale_->start();
}

void CompiledCall::finish(Engine& engine) {
  if (arguments_.has_failed()) return;
  const WorkSite loss_site = site_of_loss(engine, stream_.device(), plan_.loss_stack);
  for (const int position : plan_.loss_results) {
    if (arguments_.output(position) && arguments_.is_output_on_device(position))
      observe(engine, stream_, Work::Kind::loss, loss_site, arguments_.output(position));
  }
  for (const int position : plan_.loss_trackers)
    observe(engine, stream_, Work::Kind::loss, loss_site, value_of(variable_at(position)));
  if (scale_) {
    // With a result to wait for, it is judged after the kernels that check the gradients.
    if (const std::optional<TensorView> scale = floats_in(value_of(variable_at(*plan_.scale))))
      scale_->work().outputs.push_back({scale->view, scale->shape});
    scale_->end();
  }
  observe_weights(engine);
}

void CompiledCall::observe_weights(Engine& engine) {
  Observation state{Work::Kind::state, site_};
  state.site.op = "a compiled function";
  if (plan_.has_optimizer) state.site.phase = Phase::optimizer;
  bool has_trained = plan_.has_optimizer;
  for (const int position : plan_.written) {
    const Variable* const variable = variable_at(position);
    const bool is_trained = is_weight(variable);
    has_trained |= is_trained;
    if (!is_trained && std::ranges::count(plan_.statistics, position) == 0) continue;
    if (const std::optional<TensorView> value = floats_in(value_of(variable)))
      state.inputs.push_back({value->view, value->shape});
  }
  if (!state.inputs.empty() && is_checked(engine, stream_)) engine.observe(stream_, std::move(state));
  if (has_trained) note_update(plan_.has_optimizer);
}

// Null if a pass has changed the function's arguments.
const Variable* CompiledCall::variable_at(int position) const {
  const bool is_as_built = std::cmp_equal(arguments_.input_count(), plan_.argument_count);
  return is_as_built ? variable_in(arguments_.input(position)) : nullptr;
}

}  // namespace nanwatch::tensorflow
