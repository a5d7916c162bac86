#include "adapters/tensorflow/graphs.h"

#include <ranges>

#include "adapters/arithmetic.h"
#include "adapters/tensorflow/node_names.h"
#include "adapters/tensorflow/table.h"
#include "base/limits.h"

namespace nanwatch::tensorflow {
namespace {

constexpr size_t kMaxNodes = 1 << 19;
constexpr size_t kMaxGraphs = 1 << 15;
// A function may call itself.
constexpr int kMaxDepth = 32;

bool is_factor(const Node* node) {
  return node && (node->type == "Const" || node->caller.purpose == Caller::Purpose::scales_loss);
}

// The operand that is not finite only if the node's result is not. Nothing needs a scaled loss once its
// gradient is built, so Grappler prunes it, and it drops a product with 1 too.
std::optional<Edge> loss_behind(const Node& node) {
  if (node.inputs.empty()) return std::nullopt;
  if (is_one_of(node.type, {"Identity", "Reshape", "Squeeze", "Cast", "Neg"})) return node.inputs[0];
  if (!is_one_of(node.type, {"Mul", "RealDiv"})) return std::nullopt;
  if (is_factor(node.inputs[1].node)) return node.inputs[0];
  return node.type == "Mul" && is_factor(node.inputs[0].node) ? std::optional(node.inputs[1]) : std::nullopt;
}

}  // namespace

const Node* Graph::find(std::string_view name) const {
  const auto found = nodes.find(name);
  return found == nodes.end() ? nullptr : &found->second;
}

Graph& Graphs::graph_for(const TF_Graph* key, const void* python_object) {
  std::shared_ptr<Graph>& graph = open_[key];
  if (!graph) graph = by_age_.emplace_back(std::make_shared<Graph>(Graph{python_object}));
  return *graph;
}

void Graphs::add_node(Graph& graph, std::string_view name, Node node) {
  const auto [entry, is_new] = graph.nodes.emplace(name, std::move(node));
  entry->second.name = entry->first;
  node_count_ += is_new;
  while (node_count_ > kMaxNodes || by_age_.size() > kMaxGraphs) drop_oldest();
}

void Graphs::add_function(const TF_Graph* key, std::string_view name,
                          const std::vector<std::string>& arguments,
                          const std::vector<std::pair<std::string, int>>& results) {
  const auto open = open_.find(key);
  if (open == open_.end()) return;
  Function function{open->second};
  for (const std::string& argument : arguments) function.arguments.push_back(function.graph->find(argument));
  for (const auto& [node, index] : results) function.results.push_back({function.graph->find(node), index});
  functions_.insert_or_assign(std::string(name), std::move(function));
}

void Graphs::mark_loss(const void* python_graph, std::string_view node, Loss loss) {
  // An older graph may have had the same address.
  for (const std::shared_ptr<Graph>& graph : by_age_ | std::views::reverse) {
    if (graph->python_object == python_graph)
      return mark_loss(*graph, "", {graph->find(node), loss.output}, loss.stack, 0);
  }
}

void Graphs::mark_loss(Graph& marked, const std::string& prefix, Edge edge, StackId stack, int depth) {
  if (!edge.node || depth == kMaxDepth) return;
  const std::string name = prefix + std::string(edge.node->name);
  marked.losses[name] = {edge.index, stack};
  if (const std::optional<Edge> behind = loss_behind(*edge.node))
    return mark_loss(marked, prefix, *behind, stack, depth + 1);
  const Function* const called =
      edge.node->functions.size() == 1 ? function(edge.node->functions[0]) : nullptr;
  if (called && static_cast<size_t>(edge.index) < called->results.size())
    mark_loss(marked, name + "/", called->results[edge.index], stack, depth + 1);
}

const Function* Graphs::function(std::string_view name) const {
  const auto found = functions_.find(name.substr(0, name.find("_specialized_for_")));
  return found == functions_.end() ? nullptr : &found->second;
}

std::optional<FoundNode> Graphs::find(std::string_view function_name, std::string_view name) const {
  const Function* const called = function(function_name);
  if (!called) return std::nullopt;
  for (const std::string& earlier : earlier_names(name)) {
    if (std::optional<FoundNode> found = find_in(*called->graph, earlier)) return found;
  }
  return std::nullopt;
}

std::vector<FoundNode> Graphs::find_anywhere(std::string_view name, std::string_view type) const {
  constexpr size_t kMostFound = 8;
  std::vector<FoundNode> all;
  for (const std::shared_ptr<Graph>& graph : by_age_ | std::views::reverse) {
    std::optional<FoundNode> found = find_in(*graph, name);
    if (found && found->type == type) all.push_back(std::move(*found));
    if (all.size() == kMostFound) break;
  }
  return all;
}

std::optional<FoundNode> Graphs::find_in(const Graph& graph, std::string_view name, int depth) const {
  std::optional<FoundNode> found;
  if (const Node* node = graph.find(name)) found = {node->type, node->caller, {}, node->functions};
  // Inlining puts the name of the calling node in front.
  for (size_t end = name.find('/'); !found && end != std::string_view::npos && depth < kMaxDepth;
       end = name.find('/', end + 1)) {
    const Node* const call = graph.find(name.substr(0, end));
    if (!call || call->functions.empty()) continue;
    const std::string_view rest = name.substr(end + 1);
    const InlinedName inlined = call->type.ends_with("Call") ? InlinedName{0, rest} : parse_inlined(rest);
    const Function* const called =
        inlined.function < call->functions.size() ? function(call->functions[inlined.function]) : nullptr;
    if (called) found = find_in(*called->graph, inlined.name, depth + 1);
    // A function is traced once, whatever it is called for later.
    if (found && found->caller.phase == Phase::forward) found->caller.phase = call->caller.phase;
  }
  if (found) found->is_beside_a_tape |= !graph.losses.empty();
  if (const auto loss = graph.losses.find(name); found && loss != graph.losses.end())
    found->loss = loss->second;
  return found;
}

void Graphs::drop_oldest() {
  note_reached(Limit::graph_nodes);
  const std::shared_ptr<Graph> oldest = by_age_.front();
  by_age_.pop_front();
  node_count_ -= oldest->nodes.size();
  std::erase_if(open_, [&](const auto& entry) { return entry.second == oldest; });
  std::erase_if(functions_, [&](const auto& entry) { return entry.second.graph == oldest; });
}

Guarded<Graphs>& graphs() {
  return table<Graphs>();
}

}  // namespace nanwatch::tensorflow
