// Shows a captured graph to the program as it would be without our scans, and notes the program's edits.
#pragma once

#include "adapters/call.h"

namespace nanwatch {

void on_get_nodes(Call& call, CUgraph graph, CUgraphNode* nodes, size_t* count);
void on_get_roots(Call& call, CUgraph graph, CUgraphNode* nodes, size_t* count);
void on_get_edges_v2(Call& call, CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data,
                     size_t* count);
void on_get_dependencies_v2(Call& call, CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* data,
                            size_t* count);
void on_get_dependents_v2(Call& call, CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* data,
                          size_t* count);

inline void on_get_edges(Call& call, CUgraph graph, CUgraphNode* from, CUgraphNode* to, size_t* count) {
  on_get_edges_v2(call, graph, from, to, nullptr, count);
}

inline void on_get_dependencies(Call& call, CUgraphNode node, CUgraphNode* nodes, size_t* count) {
  on_get_dependencies_v2(call, node, nodes, nullptr, count);
}

inline void on_get_dependents(Call& call, CUgraphNode node, CUgraphNode* nodes, size_t* count) {
  on_get_dependents_v2(call, node, nodes, nullptr, count);
}

// A program that asks a capture for its last node, to get the kernel that it has just launched, is given
// our scan of that kernel. This is the node that it means.
CUgraphNode node_meant_by(Call& call, CUgraphNode node);
void note_edit(Call& call, CUgraphExec executable);
void note_edit(Call& call, CUgraphNode node);

inline constexpr auto on_node_query = []<class... Rest>(Call& call, CUgraphNode node, Rest... rest) {
  const CUgraphNode meant = node_meant_by(call, node);
  if (meant != node)
    call.answer(reinterpret_cast<CUresult (*)(CUgraphNode, Rest...)>(call.real_function())(meant, rest...));
};

inline constexpr auto on_node_edit = [](Call& call, CUgraphNode node, auto... rest) {
  note_edit(call, node);
  on_node_query(call, node, rest...);
};

inline constexpr auto on_executable_edit = []<class... Rest>(Call& call, CUgraphExec executable,
                                                             CUgraphNode node, Rest... rest) {
  using Function = CUresult (*)(CUgraphExec, CUgraphNode, Rest...);
  const CUgraphNode meant = node_meant_by(call, node);
  if (meant != node)
    call.answer(reinterpret_cast<Function>(call.real_function())(executable, meant, rest...));
  if (call.forward()) note_edit(call, executable);
};

}  // namespace nanwatch
