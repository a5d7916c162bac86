#include "watch/queue.h"

#include <chrono>
#include <string>

#include "base/log.h"
#include "base/of_this_thread.h"
#include "watch/ancestors.h"
#include "watch/closing.h"
#include "watch/results.h"
#include "watch/session.h"

namespace nanwatch {
namespace {

// Another thread may be setting the context up, and could be waiting for a lock that this one holds.
constexpr std::chrono::seconds kSetUpPatience{30};

// These two need the context's `setting_up`. This one throws ScannerError.
void make_scanner(Session& session, Context& context) {
  if (context.scanner) return;
  const Driver& driver = session.driver();
  const ContextScope current(driver, context.handle);
  const RelaxedCapture relaxed(driver);
  int major = 0;
  int minor = 0;
  driver.cuCtxGetDevice_fn(&context.device);
  driver.cuDeviceGetAttribute_fn(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, context.device);
  driver.cuDeviceGetAttribute_fn(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, context.device);
  context.capability = major * 10 + minor;
  context.scanner = Scanner::create(driver);
}

void set_up(Session& session, Context& context) {
  try {
    make_scanner(session, context);
    const std::lock_guard lock(session.mutex);
    context.pending.emplace(*context.scanner, session.judge, session.timeline);
    context.can_scan = true;
  } catch (const ScannerError& error) {
    warn("nothing on gpu:" + std::to_string(context.device) + " will be checked: " + error.what());
  }
  start_reading_results();
  tell_ancestors_of_work();
  static std::once_flag first_context;
  std::call_once(first_context, close_at_exit);
}

std::shared_ptr<Context> known_context(Session& session, CUcontext handle) {
  const std::lock_guard lock(session.mutex);
  std::shared_ptr<Context>& known = session.contexts[handle];
  if (!known) {
    known = std::make_shared<Context>();
    known->handle = handle;
  }
  return known;
}

std::shared_ptr<Context> context_for(Session& session, CUcontext handle) {
  // A context that has gone can scan no more, so a handle that comes round again is looked up afresh.
  auto& context = of_this_thread<std::shared_ptr<Context>>();
  if (context && context->handle == handle && context->can_scan) return context;
  context = known_context(session, handle);
  if (context->is_set_up) return context;

  const std::unique_lock setting_up(context->setting_up, deadline_in(kSetUpPatience));
  if (!setting_up) return nullptr;
  if (!context->is_set_up) set_up(session, *context);
  context->is_set_up = true;
  return context;
}

}  // namespace

std::optional<Queue> queue_for(Session& session, CUstream stream) {
  const Driver& driver = session.driver();
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuuint64_t capture_id = 0;
  if (driver.cuStreamGetCaptureInfo_fn(stream, &status, &capture_id, nullptr, nullptr, nullptr) !=
          CUDA_SUCCESS ||
      status == CU_STREAM_CAPTURE_STATUS_INVALIDATED) {
    return std::nullopt;
  }
  const bool is_capturing = status == CU_STREAM_CAPTURE_STATUS_ACTIVE;

  // A launch takes its context from the stream. A capturing stream is asked as little as possible.
  CUcontext handle = nullptr;
  if (is_capturing || driver.cuStreamGetCtx_fn(stream, &handle) != CUDA_SUCCESS)
    driver.cuCtxGetCurrent_fn(&handle);
  if (!handle) return std::nullopt;

  Queue queue{context_for(session, handle), stream};
  if (!queue.context) return std::nullopt;
  if (is_capturing) {
    const std::lock_guard lock(session.mutex);
    queue.capture = session.graphs.recording_for(capture_id, stream, session.ledger);
  }
  return queue;
}

void reserve_scanner(Session& session, CUcontext handle) {
  if (!handle) session.driver().cuCtxGetCurrent_fn(&handle);
  if (!handle) return;
  const std::shared_ptr<Context> context = known_context(session, handle);
  if (context->is_set_up || context->has_tried_to_reserve) return;
  const std::unique_lock setting_up(context->setting_up, deadline_in(kSetUpPatience));
  if (!setting_up || context->is_set_up || context->has_tried_to_reserve) return;
  try {
    make_scanner(session, *context);
  } catch (const ScannerError&) {  // NOLINT(bugprone-empty-catch)
    // The program may only be looking for a device with room. If it uses this one, set_up() tries again.
  }
  context->has_tried_to_reserve = true;
}

Accessor current_reader(Session& session) {
  CUcontext context = nullptr;
  int device = 0;
  session.driver().cuCtxGetCurrent_fn(&context);
  if (context) session.driver().cuCtxGetDevice_fn(&device);
  return {context, device};
}

ContextScope::ContextScope(const Driver& driver, CUcontext context) : driver_(driver) {
  CUcontext current = nullptr;
  driver.cuCtxGetCurrent_fn(&current);
  pushed_ = current != context && driver.cuCtxPushCurrent_fn(context) == CUDA_SUCCESS;
}

ContextScope::~ContextScope() {
  CUcontext popped = nullptr;
  if (pushed_) driver_.cuCtxPopCurrent_fn(&popped);
}

}  // namespace nanwatch
