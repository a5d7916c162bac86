// From the driver's calls that capture, instantiate and launch graphs to what the engine keeps about them.
#pragma once

#include "adapters/call.h"

namespace nanwatch {

void watch_capture_start(Call& call);
inline constexpr auto on_begin_capture = [](Call& call, auto...) { watch_capture_start(call); };
void on_end_capture(Call& call, CUstream stream, CUgraph* graph);
void on_capture_info(Call& call, CUstream, CUstreamCaptureStatus*, cuuint64_t*, CUgraph*,
                     const CUgraphNode** nodes, size_t*);
void on_capture_info_with_edges(Call& call, CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                                CUgraph* graph, const CUgraphNode** nodes, const CUgraphEdgeData**,
                                size_t* count);
void on_graph_clone(Call& call, CUgraph* clone, CUgraph original);
void on_instantiate(Call& call, CUgraphExec* executable, CUgraph graph, CUgraphNode* failed, char* log,
                    size_t log_bytes);
void on_instantiate_with_flags(Call& call, CUgraphExec* executable, CUgraph graph, unsigned long long flags);
void on_instantiate_with_params(Call& call, CUgraphExec* executable, CUgraph graph,
                                CUDA_GRAPH_INSTANTIATE_PARAMS* parameters);
void on_graph_launch(Call& call, CUgraphExec executable, CUstream stream);
void on_graph_destroy(Call& call, CUgraph graph);
void on_executable_destroy(Call& call, CUgraphExec executable);

}  // namespace nanwatch
