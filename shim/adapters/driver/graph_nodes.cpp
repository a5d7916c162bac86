#include "adapters/driver/graph_nodes.h"

#include <algorithm>
#include <vector>

#include "engine/graphs.h"

namespace nanwatch {
namespace {

using NeighbourQuery = DriverFunction<PFN_cuGraphNodeGetDependencies_v12030>;

struct Edge {
  CUgraphNode from = nullptr;
  CUgraphNode to = nullptr;
  CUgraphEdgeData data{};
};

// The answer to a past call cannot be changed, and a driver that cannot list a node's edges is left to
// itself.
bool may_hold_scans(const Call& call) {
  Engine& engine = call.engine();
  return !call.is_past() && engine.driver().cuGraphNodeGetDependencies_fn && engine.graphs().may_hold_scans();
}

bool is_scan(Engine& engine, CUgraphNode node) {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  CUDA_KERNEL_NODE_PARAMS parameters{};
  engine.driver().cuGraphNodeGetType_fn(node, &type);
  if (type != CU_GRAPH_NODE_TYPE_KERNEL ||
      engine.driver().cuGraphKernelNodeGetParams_fn(node, &parameters) != CUDA_SUCCESS)
    return false;
  return engine.graphs().is_scan_kernel(parameters.func);
}

std::vector<CUgraphNode> all_nodes(Engine& engine, CUgraph graph) {
  size_t count = 0;
  engine.driver().cuGraphGetNodes_fn(graph, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) engine.driver().cuGraphGetNodes_fn(graph, nodes.data(), &count);
  return nodes;
}

std::vector<CUgraphNode> programs_nodes(Engine& engine, CUgraph graph) {
  std::vector<CUgraphNode> nodes = all_nodes(engine, graph);
  std::erase_if(nodes, [&](CUgraphNode node) { return is_scan(engine, node); });
  return nodes;
}

// The nearest of the program's nodes in one direction, each as the `from` of an edge.
std::vector<Edge> neighbours(Engine& engine, NeighbourQuery query, CUgraphNode node) {
  size_t count = 0;
  query(node, nullptr, nullptr, &count);
  std::vector<CUgraphNode> direct(count);
  std::vector<CUgraphEdgeData> data(count);
  if (count > 0) query(node, direct.data(), data.data(), &count);

  std::vector<Edge> edges;
  const auto add = [&](CUgraphNode neighbour, CUgraphEdgeData about) {
    if (std::ranges::count(edges, neighbour, &Edge::from) == 0) edges.push_back({neighbour, node, about});
  };
  for (size_t number = 0; number < direct.size(); ++number) {
    if (!is_scan(engine, direct[number])) {
      add(direct[number], data[number]);
      continue;
    }
    for (const Edge& beyond : neighbours(engine, query, direct[number])) add(beyond.from, {});
  }
  return edges;
}

std::vector<Edge> dependencies(Engine& engine, CUgraphNode node) {
  return neighbours(engine, engine.driver().cuGraphNodeGetDependencies_fn, node);
}

// As the driver does: only a count if there is no array, and else nulls after the last entry.
void give(const std::vector<Edge>& edges, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data,
          size_t room, size_t* count) {
  *count = from ? std::min(room, edges.size()) : edges.size();
  for (size_t number = 0; from && number < room; ++number) {
    const Edge edge = number < edges.size() ? edges[number] : Edge{};
    from[number] = edge.from;
    if (to) to[number] = edge.to;
    if (data) data[number] = edge.data;
  }
}

// The real call comes first, so that it is the driver that refuses bad arguments.
template <class Find>
void replace_answer(Call& call, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data, size_t* count,
                    Find find) {
  if (!count || !may_hold_scans(call)) return;
  const size_t room = *count;
  if (call.forward()) give(find(), from, to, data, room, count);
}

}  // namespace

void on_get_nodes(Call& call, CUgraph graph, CUgraphNode* nodes, size_t* count) {
  replace_answer(call, nodes, nullptr, nullptr, count, [&] {
    std::vector<Edge> found;
    for (const CUgraphNode node : programs_nodes(call.engine(), graph)) found.push_back({node});
    return found;
  });
}

void on_get_roots(Call& call, CUgraph graph, CUgraphNode* nodes, size_t* count) {
  replace_answer(call, nodes, nullptr, nullptr, count, [&] {
    std::vector<Edge> found;
    for (const CUgraphNode node : programs_nodes(call.engine(), graph)) {
      if (dependencies(call.engine(), node).empty()) found.push_back({node});
    }
    return found;
  });
}

void on_get_edges_v2(Call& call, CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data,
                     size_t* count) {
  replace_answer(call, from, to, data, count, [&] {
    std::vector<Edge> found;
    for (const CUgraphNode node : programs_nodes(call.engine(), graph))
      std::ranges::copy(dependencies(call.engine(), node), std::back_inserter(found));
    return found;
  });
}

void on_get_dependencies_v2(Call& call, CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* data,
                            size_t* count) {
  replace_answer(call, nodes, nullptr, data, count,
                 [&] { return dependencies(call.engine(), node_meant_by(call, node)); });
}

void on_get_dependents_v2(Call& call, CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* data,
                          size_t* count) {
  replace_answer(call, nodes, nullptr, data, count, [&] {
    return neighbours(call.engine(), call.engine().driver().cuGraphNodeGetDependentNodes_fn, node);
  });
}

CUgraphNode node_meant_by(Call& call, CUgraphNode node) {
  if (!node || !may_hold_scans(call) || !is_scan(call.engine(), node)) return node;
  const std::vector<Edge> before = dependencies(call.engine(), node);
  return before.size() == 1 ? before.front().from : node;
}

void note_edit(Call& call, CUgraphExec executable) {
  call.engine().graphs().note_edit(executable);
}

// No call tells a node's graph. For a past call not even a search can, so every graph counts as edited.
void note_edit(Call& call, CUgraphNode node) {
  Engine& engine = call.engine();
  for (const CUgraph graph : engine.graphs().unedited_graphs()) {
    if (call.is_past() || std::ranges::count(all_nodes(engine, graph), node) > 0)
      engine.graphs().note_edit(graph);
  }
}

}  // namespace nanwatch
