#include "adapters/driver/graph_calls.h"

#include <algorithm>

#include "adapters/driver/executables.h"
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
  if (status == CU_STREAM_CAPTURE_STATUS_ACTIVE)
    engine.finish_capture(engine.streams().find(call.stream(stream)));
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

// A program that asks for the last nodes will put its own behind them, so our scans must be among those.
void on_capture_info(Call& call, CUstream, CUstreamCaptureStatus*, cuuint64_t*, CUgraph*,
                     const CUgraphNode** nodes, size_t*) {
  if (nodes && !call.is_past() && call.engine().has_open_captures()) call.engine().flush_batch();
}

void on_capture_info_with_edges(Call& call, CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                                CUgraph* graph, const CUgraphNode** nodes, const CUgraphEdgeData**,
                                size_t* count) {
  on_capture_info(call, stream, status, id, graph, nodes, count);
}

void on_graph_clone(Call& call, CUgraph* clone, CUgraph original) {
  if (!call.forward()) return;
  call.engine().graphs().note_clone(*clone, original);
  copy_notes(call.engine().driver(), original, *clone);
  if (call.is_past() && have_nodes_been_edited()) call.engine().graphs().note_edit(*clone);
}

void on_instantiate(Call& call, CUgraphExec* executable, CUgraph graph, CUgraphNode*, char*, size_t) {
  on_instantiate_with_flags(call, executable, graph, 0);
}

void on_instantiate_with_flags(Call& call, CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  if (!call.forward()) return;
  call.engine().graphs().note_executable(*executable, graph);
  add_executable(call.engine(), *executable, graph, flags);
}

void on_instantiate_with_params(Call& call, CUgraphExec* executable, CUgraph graph,
                                CUDA_GRAPH_INSTANTIATE_PARAMS* parameters) {
  if (parameters) on_instantiate_with_flags(call, executable, graph, parameters->flags);
}

void on_graph_launch(Call& call, CUgraphExec executable, CUstream handle) {
  Engine& engine = call.engine();
  const StreamRef stream = engine.streams().find(call.stream(handle));
  const WorkSite site = engine.sites().of_call(call.name_as_called(), stream.device());
  for (Adapter* adapter : engine.adapters()) adapter->on_graph_launch(stream);
  const ExecutableRef known =
      stream.is_known() && !stream.is_capturing() ? find_executable(executable) : nullptr;
  // Outside the step window only a twin can tell whether one of the kernels ends a step.
  const bool wants_twin = known && stream.can_scan() &&
                          (engine.is_checking() || !engine.config().step_marker.empty()) &&
                          std::ranges::none_of(engine.adapters(), &Adapter::is_in_trial_run);
  const CUgraphExec twin = wants_twin ? known->lock()->twin_for(stream, site) : nullptr;
  if (known) known->lock()->before_launch(stream);

  const auto launch = [&](CUgraphExec launched, const std::function<bool()>& enqueue) {
    bool is_enqueued = false;
    engine.graphs().launch(launched, stream, site, call.is_past(), [&] {
      is_enqueued = enqueue();
      if (is_enqueued && known) known->lock()->after_launch(stream);
      return is_enqueued;
    });
    return is_enqueued;
  };
  const auto enqueue_twin = [&] {
    engine.flush_batch();
    if (reinterpret_cast<PFN_cuGraphLaunch_v10000>(call.real_function())(twin, handle) != CUDA_SUCCESS)
      return false;
    call.answer(CUDA_SUCCESS);
    return true;
  };
  // If the twin is refused, it is for the program's own to give the error.
  if (!twin || !launch(twin, enqueue_twin)) launch(executable, [&] { return call.forward(); });
  engine.failed_calls().report_if_rejected(call.name_as_called(), call.result(), {},
                                           [] { return Diagnosis{}; });
}

// These come before the real call, after which another thread may be given the same handle.

void on_graph_destroy(Call& call, CUgraph graph) {
  if (!graph) return;
  forget_notes(call.engine().driver(), graph);
  tell_executables_of_destruction(graph);
  call.engine().graphs().forget(graph);
}

void on_executable_destroy(Call& call, CUgraphExec executable) {
  ExecutableRef known = remove_executable(executable);
  call.engine().graphs().forget(executable);
  if (!call.forward()) return abandon_executable(std::move(known));
  if (call.is_past()) release_later(std::move(known));
}

}  // namespace nanwatch
