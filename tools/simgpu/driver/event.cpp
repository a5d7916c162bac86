#include "driver/capture.h"
#include "driver/stream.h"
#include "driver_api.h"

namespace simgpu {
namespace {

// An event whose progress the host may ask about.
std::shared_ptr<Event> get_observable_event(CUevent handle) {
  std::shared_ptr<Event> event = Handles<Event>::get(handle);
  event->context->require_usable();
  if (event->capture) {
    event->capture->invalidated = true;
    fail(CUDA_ERROR_CAPTURED_EVENT);
  }
  return event;
}

}  // namespace

namespace api {

void cuEventCreate(CUevent* handle, unsigned flags) {
  require_valid(handle != nullptr);
  *handle = Handles<Event>::add<CUevent>(std::make_shared<Event>(Event{current_context(), flags}));
}

void cuEventDestroy_v2(CUevent handle) {
  Handles<Event>::remove(Handles<Event>::get(handle).get());
}

void cuEventRecord(CUevent handle, CUstream stream_handle) {
  const std::shared_ptr<Event> event = Handles<Event>::get(handle);
  const std::shared_ptr<Stream> stream = get_stream(stream_handle);
  require(event->context == stream->context, CUDA_ERROR_INVALID_HANDLE);
  event->capture = stream->capture;
  event->frontier = stream->frontier;
  if (stream->capture) return require(!stream->capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);

  auto time = std::make_shared<Event::Time>();
  const auto stamp = [time] {
    *time = std::chrono::steady_clock::now();
    return CUDA_SUCCESS;
  };
  stream->submit({CU_GRAPH_NODE_TYPE_EVENT_RECORD, {stamp}});
  event->time = std::move(time);
  event->marker = end_of(stream->queue);
}

void cuEventRecordWithFlags(CUevent handle, CUstream stream, unsigned flags) {
  if (flags != CU_EVENT_RECORD_DEFAULT) fail(refuse("an external event record", CUDA_ERROR_NOT_SUPPORTED));
  api::cuEventRecord(handle, stream);
}

void cuStreamWaitEvent(CUstream stream_handle, CUevent handle, unsigned flags) {
  if (flags != CU_EVENT_WAIT_DEFAULT) fail(refuse("an external event wait", CUDA_ERROR_NOT_SUPPORTED));
  const std::shared_ptr<Event> event = Handles<Event>::get(handle);
  const std::shared_ptr<Stream> stream = get_stream(stream_handle);
  if (event->capture || stream->capture) return capture_wait(stream, *event);
  stream->submit({}, {event->marker});
}

void cuEventSynchronize(CUevent handle) {
  const std::shared_ptr<Event> event = get_observable_event(handle);
  require_safe_during_capture();
  wait_for({event->marker});
  event->context->require_usable();
}

void cuEventQuery(CUevent handle) {
  const std::shared_ptr<Event> event = get_observable_event(handle);
  require_safe_during_capture();
  require(poll({event->marker}), CUDA_ERROR_NOT_READY);
  event->context->require_usable();
}

void cuEventElapsedTime_v2(float* milliseconds, CUevent start_handle, CUevent end_handle) {
  const std::shared_ptr<Event> start = get_observable_event(start_handle);
  const std::shared_ptr<Event> end = get_observable_event(end_handle);
  require(start->time && end->time && ((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING) == 0,
          CUDA_ERROR_INVALID_HANDLE);
  require(start->marker.reached() && end->marker.reached(), CUDA_ERROR_NOT_READY);
  deref(milliseconds) = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
}

}  // namespace api
}  // namespace simgpu
