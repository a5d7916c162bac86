#include "hooks/context_calls.h"

#include <map>

#include "frameworks/torch.h"
#include "hooks/cupti.h"
#include "hooks/unwatched.h"
#include "watch/failed_calls.h"
#include "watch/lifetimes.h"
#include "watch/results.h"
#include "watch/session.h"

namespace nanwatch {
namespace {

struct Primary {
  CUcontext context = nullptr;
  int retains = 0;
};

// The session's mutex guards it.
Primary& primary_of(CUdevice device) {
  static auto* const primaries = new std::map<CUdevice, Primary>;
  return (*primaries)[device];
}

bool is_inactive(Call& call, CUdevice device) {
  unsigned flags = 0;
  int is_active = 0;
  if (!call.is_only_observed) call.session.driver().cuDevicePrimaryCtxGetState_fn(device, &flags, &is_active);
  return is_active == 0;
}

}  // namespace

void on_init(Call& call, unsigned) {
  if (call.is_only_observed) return;
  note_cuda_start(call.result());
  if (!call.succeeds()) return;
  subscribe_to_cupti(call.session);
  on_cuda_started();
  listen_to_python();
}

void on_primary_retain(Call& call, CUcontext* context, CUdevice device) {
  if (!call.succeeds()) return;
  const std::lock_guard lock(call.session.mutex);
  primary_of(device).context = *context;
  ++primary_of(device).retains;
}

void on_primary_release(Call& call, CUdevice device) {
  std::unique_lock lock(call.session.mutex);
  Primary& primary = primary_of(device);
  primary.retains = std::max(primary.retains - 1, 0);
  if (primary.retains > 0) return;
  const CUcontext context = primary.context;
  lock.unlock();
  watch_context_end(call, context, [&] { return is_inactive(call, device); });
}

void on_primary_reset(Call& call, CUdevice device) {
  std::unique_lock lock(call.session.mutex);
  const CUcontext context = primary_of(device).context;
  lock.unlock();
  watch_context_end(call, context, [] { return true; });
}

CUcontext primary_context(Session& session, CUdevice device) {
  const std::lock_guard lock(session.mutex);
  return primary_of(device).retains > 0 ? primary_of(device).context : nullptr;
}

void keep_order(Call& call) {
  if (call.is_only_observed) return call.session.batch.abandon(call.session);
  call.session.batch.flush(call.session);
}

void on_context_wait(Call& call) {
  watch_wait(call, nullptr, nullptr);
}

void on_context_wait_v2(Call& call, CUcontext context) {
  watch_wait(call, context, nullptr);
}

void on_stream_wait(Call& call, CUstream stream) {
  watch_wait(call, nullptr, call.stream(stream));
}

void on_event_wait(Call& call, CUevent) {
  if (!call.is_only_observed && call.result() != CUDA_ERROR_NOT_READY) on_work_done(call);
}

void on_context_destroy(Call& call, CUcontext context) {
  watch_context_end(call, context, [] { return true; });
}

}  // namespace nanwatch
