// From the driver's calls that capture, build and launch graphs to what the engine keeps about them.
#pragma once

#include "adapters/call.h"

namespace nanwatch {

void watch_capture_start(Call& call);
inline constexpr auto on_begin_capture = [](Call& call, auto...) { watch_capture_start(call); };
void on_end_capture(Call& call, CUstream stream, CUgraph* graph);
void on_graph_clone(Call& call, CUgraph* clone, CUgraph original);
void on_add_child_graph(Call& call, CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                        size_t count, CUgraph child);
void on_add_node(Call& call, CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                 CUgraphNodeParams* parameters);
void on_add_node_v2(Call& call, CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                    const CUgraphEdgeData* edges, size_t count, CUgraphNodeParams* parameters);
void on_instantiate(Call& call, CUgraphExec* executable, CUgraph graph, CUgraphNode* failed, char* log,
                    size_t log_bytes);
void on_instantiate_with_flags(Call& call, CUgraphExec* executable, CUgraph graph, unsigned long long flags);
void on_instantiate_with_params(Call& call, CUgraphExec* executable, CUgraph graph,
                                CUDA_GRAPH_INSTANTIATE_PARAMS* parameters);
void on_exec_update(Call& call, CUgraphExec executable, CUgraph graph, CUgraphNode* failed,
                    CUgraphExecUpdateResult* result);
void on_exec_update_v2(Call& call, CUgraphExec executable, CUgraph graph,
                       CUgraphExecUpdateResultInfo* result);
void on_graph_launch(Call& call, CUgraphExec executable, CUstream stream);

void note_kernel_node(Call& call, CUgraph graph);
void forget_graph(Call& call, const void* handle);

template <class Parameters>
void on_add_kernel_node(Call& call, CUgraphNode*, CUgraph graph, const CUgraphNode*, size_t,
                        const Parameters*) {
  note_kernel_node(call, graph);
}

template <class Handle>
void on_graph_destroy(Call& call, Handle handle) {
  forget_graph(call, handle);
}

}  // namespace nanwatch
