#include "driver/capture.h"

#include <algorithm>

#include "driver_api.h"

namespace simgpu {
namespace {

using Captures = std::vector<std::shared_ptr<Capture>>;

Captures& captures() {
  return leaked<Captures>();
}

template <typename Predicate>
void invalidate_if(CUresult error, Predicate conflicts) {
  bool any = false;
  for (const std::shared_ptr<Capture>& capture : captures()) {
    if (conflicts(*capture)) any = capture->invalidated = true;
  }
  require(!any, error);
}

bool has_blocking_stream(const Capture& capture, const Context& context) {
  return std::ranges::any_of(capture.streams, [&](const std::shared_ptr<Stream>& stream) {
    return stream->context.get() == &context && stream->is_blocking();
  });
}

void add_to_frontier(Stream& stream, std::span<const CUgraphNode> nodes) {
  for (CUgraphNode node : nodes) {
    if (std::ranges::count(stream.frontier, node) == 0) stream.frontier.push_back(node);
  }
}

void begin_capture(CUstream handle, CUstreamCaptureMode mode, const std::shared_ptr<Graph>& given) {
  static uint64_t last_id = 0;
  const std::shared_ptr<Stream> stream = get_stream(handle);
  require_valid(mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
  require(!stream->is_legacy(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  require(!stream->capture, CUDA_ERROR_ILLEGAL_STATE);
  stream->capture = std::make_shared<Capture>(
      Capture{++last_id, mode, &this_thread(), given ? given : make_graph(), !given, {stream}});
  captures().push_back(stream->capture);
}

void close_capture(Capture& capture, bool keep_graph) {
  for (const std::shared_ptr<Stream>& stream : std::exchange(capture.streams, {})) {
    stream->capture.reset();
    stream->frontier.clear();
  }
  if (!keep_graph && capture.owns_graph) destroy_graph(*capture.graph);
  std::erase_if(captures(), [&](const std::shared_ptr<Capture>& other) { return other.get() == &capture; });
}

// Whether the first stream has waited for all that the others did.
bool is_joined(const Capture& capture) {
  const std::vector<CUgraphNode> awaited = with_ancestors(capture.streams.front()->frontier);
  return std::ranges::all_of(capture.streams, [&](const std::shared_ptr<Stream>& stream) {
    return std::ranges::all_of(stream->frontier,
                               [&](CUgraphNode node) { return std::ranges::count(awaited, node) > 0; });
  });
}

}  // namespace

void capture_operation(Stream& stream, Operation operation) {
  require(!stream.capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  stream.frontier = {stream.capture->graph->add(std::move(operation), stream.frontier)};
}

void capture_wait(const std::shared_ptr<Stream>& stream, const Event& event) {
  const auto spoil = [&](CUresult error) {
    if (stream->capture) stream->capture->invalidated = true;
    if (event.capture) event.capture->invalidated = true;
    fail(error);
  };
  if (!event.capture) {
    if (event.time) spoil(CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    return;
  }
  require_valid(!event.capture->streams.empty());
  require(!event.capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  if (stream->is_legacy()) spoil(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  if (!stream->capture) {
    stream->capture = event.capture;
    event.capture->streams.push_back(stream);
  }
  if (stream->capture != event.capture) spoil(CUDA_ERROR_STREAM_CAPTURE_MERGE);
  add_to_frontier(*stream, event.frontier);
}

void require_safe_during_capture() {
  const ThreadState& thread = this_thread();
  if (thread.capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  invalidate_if(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, [&](const Capture& capture) {
    if (capture.thread == &thread) return capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
           thread.capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
  });
}

void require_not_capturing(const Stream& stream) {
  invalidate_if(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                [&](const Capture& capture) { return &capture == stream.capture.get(); });
}

void require_no_capture(const Context& context) {
  invalidate_if(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                [&](const Capture& capture) { return capture.streams.front()->context.get() == &context; });
}

void require_no_blocking_capture(const Context& context) {
  invalidate_if(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                [&](const Capture& capture) { return has_blocking_stream(capture, context); });
}

void abandon_captures(const Context& context) {
  for (const std::shared_ptr<Stream>& stream : context.streams) abandon_capture_from(*stream);
}

void abandon_capture_from(const Stream& origin) {
  const std::shared_ptr<Capture> capture = origin.capture;
  if (capture && capture->streams.front().get() == &origin) close_capture(*capture, false);
}

namespace api {

void cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
  begin_capture(stream, mode, nullptr);
}

void cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode* dependencies,
                                 const CUgraphEdgeData*, size_t count, CUstreamCaptureMode mode) {
  begin_capture(stream, mode, get_graph(graph));
  add_to_frontier(*get_stream(stream), {dependencies, count});
}

void cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  const std::shared_ptr<Stream> stream = get_stream(handle);
  const std::shared_ptr<Capture> capture = stream->capture;
  set_optional(graph, nullptr);
  require(capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
  if (capture->streams.front() != stream) {
    capture->invalidated = true;
    fail(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
  }
  require(capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED || capture->thread == &this_thread(),
          CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
  const CUresult outcome = capture->invalidated  ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                           : is_joined(*capture) ? CUDA_SUCCESS
                                                 : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
  close_capture(*capture, outcome == CUDA_SUCCESS);
  check(outcome);
  set_optional(graph, capture->graph->handle());
}

void cuStreamGetCaptureInfo_v3(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                               const CUgraphNode** dependencies, const CUgraphEdgeData** edges,
                               size_t* count) {
  const std::shared_ptr<Stream> stream = get_stream(handle);
  const auto blocks_legacy = [&](const auto& capture) {
    return has_blocking_stream(*capture, *stream->context);
  };
  // Only asking does the capture no harm.
  require(!stream->is_legacy() || std::ranges::none_of(captures(), blocks_legacy),
          CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  deref(status) = !stream->capture               ? CU_STREAM_CAPTURE_STATUS_NONE
                  : stream->capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                                 : CU_STREAM_CAPTURE_STATUS_ACTIVE;
  if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return;
  set_optional(id, stream->capture->id);
  set_optional(graph, stream->capture->graph->handle());
  set_optional(dependencies, stream->frontier.data());
  set_optional(count, stream->frontier.size());
  if (edges) {
    auto& plain_edges = leaked<std::vector<CUgraphEdgeData>>();
    plain_edges.resize(std::max({plain_edges.size(), stream->frontier.size(), size_t{1024}}));
    *edges = plain_edges.data();
  }
}

void cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                               const CUgraphNode** dependencies, size_t* count) {
  api::cuStreamGetCaptureInfo_v3(stream, status, id, graph, dependencies, nullptr, count);
}

void cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id) {
  api::cuStreamGetCaptureInfo_v2(stream, status, id, nullptr, nullptr, nullptr);
}

void cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  api::cuStreamGetCaptureInfo(stream, status, nullptr);
}

void cuStreamUpdateCaptureDependencies_v2(CUstream handle, CUgraphNode* dependencies, const CUgraphEdgeData*,
                                          size_t count, unsigned flags) {
  const std::shared_ptr<Stream> stream = get_stream(handle);
  require(stream->capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
  const std::vector<CUgraphNode> nodes(dependencies,
                                       dependencies + count);  // they may be the frontier itself
  if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES) stream->frontier.clear();
  add_to_frontier(*stream, nodes);
}

void cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  require_valid(deref(mode) <= CU_STREAM_CAPTURE_MODE_RELAXED);
  std::swap(*mode, this_thread().capture_mode);
}

}  // namespace api
}  // namespace simgpu
