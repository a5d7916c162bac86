#include "hooks/graph_nodes.h"

#include <algorithm>
#include <vector>

#include "watch/session.h"

namespace nanwatch {
namespace {

using NeighbourQuery = PFN_cuGraphNodeGetDependencies_v12030;

struct Edge {
  CUgraphNode from = nullptr;
  CUgraphNode to = nullptr;
  CUgraphEdgeData data{};
};

bool may_hold_scans(Call& call) {
  if (call.is_only_observed || !call.session.driver().cuGraphNodeGetDependencies_fn) return false;
  const std::lock_guard lock(call.session.mutex);
  return call.session.graphs.has_recordings();
}

bool is_scan(Session& session, CUgraphNode node) {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  CUDA_KERNEL_NODE_PARAMS parameters{};
  session.driver().cuGraphNodeGetType_fn(node, &type);
  if (type != CU_GRAPH_NODE_TYPE_KERNEL ||
      session.driver().cuGraphKernelNodeGetParams_fn(node, &parameters) != CUDA_SUCCESS)
    return false;
  const std::lock_guard lock(session.mutex);
  return std::ranges::any_of(session.contexts, [&](const auto& entry) {
    return entry.second->pending && entry.second->scanner->owns(parameters.func);
  });
}

std::vector<CUgraphNode> all_nodes(Session& session, CUgraph graph) {
  size_t count = 0;
  session.driver().cuGraphGetNodes_fn(graph, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) session.driver().cuGraphGetNodes_fn(graph, nodes.data(), &count);
  return nodes;
}

std::vector<CUgraphNode> programs_nodes(Session& session, CUgraph graph) {
  std::vector<CUgraphNode> nodes = all_nodes(session, graph);
  std::erase_if(nodes, [&](CUgraphNode node) { return is_scan(session, node); });
  return nodes;
}

// The nearest of the program's nodes in one direction, each as the `from` of an edge.
std::vector<Edge> neighbours(Session& session, NeighbourQuery query, CUgraphNode node) {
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
    if (!is_scan(session, direct[number])) {
      add(direct[number], data[number]);
      continue;
    }
    for (const Edge& beyond : neighbours(session, query, direct[number])) add(beyond.from, {});
  }
  return edges;
}

std::vector<Edge> dependencies(Session& session, CUgraphNode node) {
  return neighbours(session, session.driver().cuGraphNodeGetDependencies_fn, node);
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
  if (call.succeeds()) give(find(), from, to, data, room, count);
}

}  // namespace

void on_get_nodes(Call& call, CUgraph graph, CUgraphNode* nodes, size_t* count) {
  replace_answer(call, nodes, nullptr, nullptr, count, [&] {
    std::vector<Edge> found;
    for (const CUgraphNode node : programs_nodes(call.session, graph)) found.push_back({node});
    return found;
  });
}

void on_get_roots(Call& call, CUgraph graph, CUgraphNode* nodes, size_t* count) {
  replace_answer(call, nodes, nullptr, nullptr, count, [&] {
    std::vector<Edge> found;
    for (const CUgraphNode node : programs_nodes(call.session, graph)) {
      if (dependencies(call.session, node).empty()) found.push_back({node});
    }
    return found;
  });
}

void on_get_edges_v2(Call& call, CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data,
                     size_t* count) {
  replace_answer(call, from, to, data, count, [&] {
    std::vector<Edge> found;
    for (const CUgraphNode node : programs_nodes(call.session, graph))
      std::ranges::copy(dependencies(call.session, node), std::back_inserter(found));
    return found;
  });
}

void on_get_dependencies_v2(Call& call, CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* data,
                            size_t* count) {
  replace_answer(call, nodes, nullptr, data, count,
                 [&] { return dependencies(call.session, node_meant_by(call, node)); });
}

void on_get_dependents_v2(Call& call, CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* data,
                          size_t* count) {
  replace_answer(call, nodes, nullptr, data, count, [&] {
    return neighbours(call.session, call.session.driver().cuGraphNodeGetDependentNodes_fn, node);
  });
}

CUgraphNode node_meant_by(Call& call, CUgraphNode node) {
  if (!node || !may_hold_scans(call) || !is_scan(call.session, node)) return node;
  const std::vector<Edge> before = dependencies(call.session, node);
  return before.size() == 1 ? before.front().from : node;
}

void note_edit(Call& call, CUgraphExec executable) {
  const std::lock_guard lock(call.session.mutex);
  call.session.graphs.contents_of(executable).is_edited = true;
}

// No call tells a node's graph.
void note_edit(Call& call, CUgraphNode node) {
  Session& session = call.session;
  std::unique_lock lock(session.mutex);
  const std::vector<CUgraph> graphs = session.graphs.unedited_graphs();
  lock.unlock();
  for (const CUgraph graph : graphs) {
    if (!call.is_only_observed && std::ranges::count(all_nodes(session, graph), node) == 0) continue;
    lock.lock();
    session.graphs.contents_of(graph).is_edited = true;
    lock.unlock();
  }
}

}  // namespace nanwatch
