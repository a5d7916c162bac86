// Streams, events and capture.
#include "runtime/dispatch.h"
#include "runtime_api.h"

namespace simgpu::api {

void cudaStreamCreate(cudaStream_t* stream) {
  api::cudaStreamCreateWithPriority(stream, 0, 0);
}

void cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  api::cudaStreamCreateWithPriority(stream, flags, 0);
}

void cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  check(in_context().StreamCreateWithPriority(stream, flags, priority));
}

void cudaStreamDestroy(cudaStream_t stream) {
  check(driver().StreamDestroy(stream));
}

void cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  check(in_context().StreamGetFlags(stream, flags));
}

void cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  check(in_context().StreamGetId(stream, id));
}

void cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  check(in_context().StreamGetPriority(stream, priority));
}

void cudaStreamQuery(cudaStream_t stream) {
  check(in_context().StreamQuery(stream));
}

void cudaStreamSynchronize(cudaStream_t stream) {
  check(in_context().StreamSynchronize(stream));
}

void cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  check(in_context().StreamWaitEvent(stream, event, flags));
}

void cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* user_data,
                           unsigned flags) {
  check(in_context().StreamAddCallback(stream, *as<CUstreamCallback>(&callback), user_data, flags));
}

void cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* user_data) {
  check(in_context().LaunchHostFunc(stream, function, user_data));
}

void cudaEventCreate(cudaEvent_t* event) {
  api::cudaEventCreateWithFlags(event, 0);
}

void cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  check(in_context().EventCreate(event, flags));
}

void cudaEventDestroy(cudaEvent_t event) {
  check(driver().EventDestroy(event));
}

void cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  check(in_context().EventRecord(event, stream));
}

void cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  check(in_context().EventRecordWithFlags(event, stream, flags));
}

void cudaEventQuery(cudaEvent_t event) {
  check(driver().EventQuery(event));
}

void cudaEventSynchronize(cudaEvent_t event) {
  check(driver().EventSynchronize(event));
}

void cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  check(driver().EventElapsedTime(milliseconds, start, end));
}

void cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  check(in_context().StreamBeginCapture(stream, static_cast<CUstreamCaptureMode>(mode)));
}

void cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                   const cudaGraphNode_t* dependencies, const cudaGraphEdgeData* edges,
                                   size_t count, cudaStreamCaptureMode mode) {
  check(in_context().StreamBeginCaptureToGraph(stream, graph, dependencies, as<const CUgraphEdgeData>(edges),
                                               count, static_cast<CUstreamCaptureMode>(mode)));
}

void cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  check(in_context().StreamEndCapture(stream, graph));
}

void cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  check(in_context().StreamIsCapturing(stream, as<CUstreamCaptureStatus>(status)));
}

void cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id,
                              cudaGraph_t* graph, const cudaGraphNode_t** dependencies,
                              const cudaGraphEdgeData** edges, size_t* count) {
  check(in_context().StreamGetCaptureInfo(stream, as<CUstreamCaptureStatus>(status), as<cuuint64_t>(id),
                                          graph, dependencies, as<const CUgraphEdgeData*>(edges), count));
}

void cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* dependencies,
                                         const cudaGraphEdgeData* edges, size_t count, unsigned flags) {
  check(in_context().StreamUpdateCaptureDependencies(stream, dependencies, as<const CUgraphEdgeData>(edges),
                                                     count, flags));
}

void cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  check(driver().ThreadExchangeStreamCaptureMode(as<CUstreamCaptureMode>(mode)));
}

}  // namespace simgpu::api
