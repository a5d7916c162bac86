#include "adapters/driver/graph_calls.h"

#include "engine/failed_calls.h"
#include "engine/graphs.h"
#include "engine/sites.h"

namespace nanwatch {

void watch_capture_start(Call& call) {
  call.engine().graphs().note_capture_begun();
  if (!call.forward()) call.engine().graphs().note_capture_ended();
}

void on_end_capture(Call& call, CUstream stream, CUgraph* graph) {
  Engine& engine = call.engine();
  // If this fails, as it does for a past call, the graph counts as unseen.
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuuint64_t capture_id = 0;
  CUgraph captured = nullptr;
  engine.driver().cuStreamGetCaptureInfo_fn(call.stream(stream), &status, &capture_id, &captured, nullptr,
                                            nullptr);
  if (call.forward() && graph) captured = *graph;
  if (call.result() == CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD) return;

  const bool has_ended = call.succeeded() || call.result() == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
                         call.result() == CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
  if (status == CU_STREAM_CAPTURE_STATUS_ACTIVE) {
    engine.graphs().keep_capture(capture_id, call.succeeded() ? captured : nullptr);
  } else if (has_ended) {
    engine.graphs().drop_capture(call.stream(stream));
  }
  if (has_ended) engine.graphs().note_capture_ended();
}

void on_graph_clone(Call& call, CUgraph* clone, CUgraph original) {
  if (call.forward()) call.engine().graphs().note_clone(*clone, original);
}

void on_add_child_graph(Call& call, CUgraphNode*, CUgraph graph, const CUgraphNode*, size_t, CUgraph child) {
  if (call.forward()) call.engine().graphs().note_child(graph, child);
}

void on_add_node(Call& call, CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                 CUgraphNodeParams* parameters) {
  if (!parameters) return;
  if (parameters->type == CU_GRAPH_NODE_TYPE_GRAPH)
    return on_add_child_graph(call, node, graph, dependencies, count, parameters->graph.graph);
  // The body of a conditional node runs any number of times, and its scans cannot be told apart.
  if (parameters->type == CU_GRAPH_NODE_TYPE_KERNEL || parameters->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
    note_kernel_node(call, graph);
}

void on_add_node_v2(Call& call, CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                    const CUgraphEdgeData*, size_t count, CUgraphNodeParams* parameters) {
  on_add_node(call, node, graph, dependencies, count, parameters);
}

void on_instantiate(Call& call, CUgraphExec* executable, CUgraph graph, CUgraphNode*, char*, size_t) {
  on_instantiate_with_flags(call, executable, graph, 0);
}

void on_instantiate_with_flags(Call& call, CUgraphExec* executable, CUgraph graph, unsigned long long) {
  if (call.forward()) call.engine().graphs().note_executable(*executable, graph);
}

void on_instantiate_with_params(Call& call, CUgraphExec* executable, CUgraph graph,
                                CUDA_GRAPH_INSTANTIATE_PARAMS*) {
  on_instantiate_with_flags(call, executable, graph, 0);
}

void on_exec_update(Call& call, CUgraphExec executable, CUgraph graph, CUgraphNode*,
                    CUgraphExecUpdateResult*) {
  on_exec_update_v2(call, executable, graph, nullptr);
}

void on_exec_update_v2(Call& call, CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo*) {
  if (call.forward()) call.engine().graphs().note_executable(executable, graph);
}

void on_graph_launch(Call& call, CUgraphExec executable, CUstream handle) {
  Engine& engine = call.engine();
  const StreamRef stream = engine.streams().find(call.stream(handle));
  const WorkSite site = engine.sites().of_call(call.name_as_called(), stream.device());
  engine.graphs().launch(executable, stream, site, call.is_past(), [&] { return call.forward(); });
  engine.failed_calls().report_if_rejected(call.name_as_called(), call.result(), {},
                                           [] { return Diagnosis{}; });
}

void note_kernel_node(Call& call, CUgraph graph) {
  if (call.forward()) call.engine().graphs().note_kernel_node(graph);
}

void forget_graph(Call& call, const void* handle) {
  call.engine().graphs().forget(handle);
}

}  // namespace nanwatch
