#include "hooks/graph_calls.h"

#include "watch/failed_calls.h"
#include "watch/operation.h"
#include "watch/results.h"
#include "watch/session.h"
#include "watch/stop.h"

namespace nanwatch {
namespace {

template <class Handle>
void copy_contents(Call& call, Handle to, CUgraph from) {
  const std::lock_guard lock(call.session.mutex);
  Graphs& graphs = call.session.graphs;
  GraphContents contents = graphs.contents_of(from);
  contents.is_executable = std::is_same_v<Handle, CUgraphExec>;
  graphs.forget(to);
  graphs.contents_of(to) = std::move(contents);
}

}  // namespace

void begin_capture(Call& call) {
  ++call.session.open_captures;
  call.session.batch.make_way_for(call);
  if (!call.succeeds()) --call.session.open_captures;
}

void on_end_capture(Call& call, CUstream stream, CUgraph* graph) {
  Session& session = call.session;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuuint64_t capture_id = 0;
  CUgraph captured = nullptr;
  // If the call is only observed, the capture's id cannot be had, and its graph counts as unseen.
  if (!call.is_only_observed) {
    session.driver().cuStreamGetCaptureInfo_fn(call.stream(stream), &status, &capture_id, &captured, nullptr,
                                               nullptr);
  }
  if (call.succeeds() && graph) captured = *graph;
  if (call.result() == CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD) return;

  const std::lock_guard lock(session.mutex);
  const bool has_ended = call.succeeds() || call.result() == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
                         call.result() == CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
  if (has_ended && session.open_captures > 0) --session.open_captures;
  if (status == CU_STREAM_CAPTURE_STATUS_ACTIVE)
    session.graphs.end_capture(capture_id, call.succeeds() ? captured : nullptr);
  if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE && has_ended)
    session.graphs.end_failed_capture(call.stream(stream));
}

void on_graph_clone(Call& call, CUgraph* clone, CUgraph original) {
  if (call.succeeds()) copy_contents(call, *clone, original);
}

void on_add_child_graph(Call& call, CUgraphNode*, CUgraph graph, const CUgraphNode*, size_t, CUgraph child) {
  if (!call.succeeds()) return;
  const std::lock_guard lock(call.session.mutex);
  const GraphContents contents = call.session.graphs.contents_of(child);
  call.session.graphs.contents_of(graph).add(contents);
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
  if (call.succeeds()) copy_contents(call, *executable, graph);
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
  if (call.succeeds()) copy_contents(call, executable, graph);
}

void on_graph_launch(Call& call, CUgraphExec executable, CUstream stream) {
  Session& session = call.session;
  const Queue queue =
      call.is_only_observed ? Queue{} : queue_for(session, call.stream(stream)).value_or(Queue{});
  session.batch.make_way_for(call);
  const WorkSite site = site_of_call(call, queue.device());

  std::unique_lock lock(session.mutex);
  GraphContents contents = session.graphs.contents_of(executable);
  // Its results may be in already, so they cannot be expected any more.
  contents.is_edited |= call.is_only_observed;
  if (queue.capture) {
    queue.capture->actions.emplace_back([contents, site](Session& now, ExpectedScans& expected) {
      std::ranges::move(replay(now, contents, site), std::back_inserter(expected));
    });
    return;
  }
  const bool is_checking = session.is_checking();
  const bool has_gaps = contents.is_edited || contents.unscanned_kernels > 0 || contents.recordings.empty();
  if (has_gaps && is_checking && queue.context && queue.context->can_scan) {
    lock.unlock();
    Check(session, queue, site).probe_arrivals();
    lock.lock();
  }
  const ExpectedScans expected = replay(session, contents, site);
  lock.unlock();
  if (queue.context && queue.context->can_scan && !contents.recordings.empty()) {
    const ContextScope current(session.driver(), queue.context->handle);
    queue.context->scanner->switch_graphs(queue.stream, is_checking);
  }

  if (!call.succeeds()) {
    lock.lock();
    for (const auto& [context, ticket] : expected) context->pending->cancel(ticket);
    lock.unlock();
    return report_if_rejected(call, {}, [] { return Diagnosis{}; });
  }
  if (!queue.context) return;
  lock.lock();
  session.timeline.note_launch(queue.key(), site);
  lock.unlock();
  if (!call.is_only_observed) note_work_of_this_thread(session);
  if (session.config.sync) wait_for_stream(session, queue);
}

void note_kernel_node(Call& call, CUgraph graph) {
  if (!call.succeeds()) return;
  const std::lock_guard lock(call.session.mutex);
  ++call.session.graphs.contents_of(graph).unscanned_kernels;
}

void forget_graph(Call& call, const void* handle) {
  const std::lock_guard lock(call.session.mutex);
  call.session.graphs.forget(handle);
}

}  // namespace nanwatch
