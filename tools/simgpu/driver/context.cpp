#include "driver/context.h"

#include "driver/capture.h"
#include "driver/module.h"
#include "driver/stream.h"
#include "driver_api.h"

namespace simgpu {
namespace {

std::shared_ptr<Context> make_context(CUdevice device) {
  require_device(device);
  auto context = std::make_shared<Context>();
  context->device = device;
  Handles<Context>::add<CUcontext>(context);
  return context;
}

std::shared_ptr<Context> primary_context(CUdevice device) {
  std::shared_ptr<Context>& context = leaked<std::map<CUdevice, std::shared_ptr<Context>>>()[device];
  if (!context) {
    context = make_context(device);
    context->is_primary = true;
  }
  return context;
}

// The context that a handle names, or the current one, whatever state it is in.
std::shared_ptr<Context> any_context(CUcontext handle) {
  if (handle) return Handles<Context>::get(handle, CUDA_ERROR_INVALID_CONTEXT);
  require(!this_thread().contexts.empty(), CUDA_ERROR_INVALID_CONTEXT);
  return this_thread().contexts.back();
}

void activate(const std::shared_ptr<Context>& context) {
  static uint32_t last_id = 0;
  context->active = true;
  context->id = ++last_id;
  context->peers = 0;
  context->sticky_error = std::make_shared<CUresult>(CUDA_SUCCESS);
  context->limits = {{CU_LIMIT_STACK_SIZE, 1024},
                     {CU_LIMIT_PRINTF_FIFO_SIZE, 1 << 20},
                     {CU_LIMIT_MALLOC_HEAP_SIZE, 8 << 20}};
  context->legacy_stream = make_stream(context, CU_STREAM_DEFAULT);
}

void tear_down(Context& context) {
  if (!context.active) return;
  context.finish_work();
  wait_for_running_work();
  context.active = false;
  abandon_captures(context);
  unload_modules(context);
  Handles<Stream>::remove_if([&](const Stream& stream) { return stream.context.get() == &context; });
  Handles<Event>::remove_if([&](const Event& event) { return event.context.get() == &context; });
  context.legacy_stream.reset();
  context.per_thread_streams.clear();
  context.streams.clear();
  release_if([&](const Allocation& allocation) { return allocation.owner == &context; });
}

}  // namespace

void Context::require_usable() const {
  require(active, CUDA_ERROR_CONTEXT_IS_DESTROYED);
  check(*sticky_error);
}

void Context::finish_work() {
  std::vector<Marker> ends;
  for (const std::shared_ptr<Stream>& stream : streams) {
    if (!stream->queue->pending.empty()) ends.push_back(end_of(stream->queue));
  }
  wait_for(ends);
}

std::shared_ptr<Context> current_context() {
  return context_or_current(nullptr);
}

std::shared_ptr<Context> context_or_current(CUcontext handle) {
  std::shared_ptr<Context> context = any_context(handle);
  context->require_usable();
  return context;
}

namespace api {

void cuDevicePrimaryCtxRetain(CUcontext* handle, CUdevice device) {
  const std::shared_ptr<Context> context = primary_context(device);
  deref(handle) = context->handle();
  if (!context->active) activate(context);
  ++context->retains;
}

void cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  const std::shared_ptr<Context> context = primary_context(device);
  require(context->retains > 0, CUDA_ERROR_INVALID_CONTEXT);
  if (--context->retains == 0) tear_down(*context);
}

void cuDevicePrimaryCtxReset_v2(CUdevice device) {
  tear_down(*primary_context(device));
}
void cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags) {
  primary_context(device)->flags = flags;
}

void cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  deref(flags) = primary_context(device)->flags;
  deref(active) = primary_context(device)->active;
}

void cuCtxCreate_v2(CUcontext* handle, unsigned flags, CUdevice device) {
  require_valid(handle != nullptr);
  const std::shared_ptr<Context> context = make_context(device);
  context->flags = flags;
  activate(context);
  this_thread().contexts.push_back(context);
  *handle = context->handle();
}

void cuCtxCreate_v4(CUcontext* handle, CUctxCreateParams* options, unsigned flags, CUdevice device) {
  require(!options || (!options->execAffinityParams && !options->cigParams), CUDA_ERROR_NOT_SUPPORTED);
  api::cuCtxCreate_v2(handle, flags, device);
}

void cuCtxDestroy_v2(CUcontext handle) {
  const std::shared_ptr<Context> context = Handles<Context>::get(handle, CUDA_ERROR_INVALID_CONTEXT);
  require(!context->is_primary, CUDA_ERROR_INVALID_CONTEXT);
  tear_down(*context);
  Handles<Context>::remove(handle);
  auto& stack = this_thread().contexts;
  if (!stack.empty() && stack.back() == context) stack.pop_back();
}

void cuCtxPushCurrent_v2(CUcontext handle) {
  this_thread().contexts.push_back(Handles<Context>::get(handle, CUDA_ERROR_INVALID_CONTEXT));
}

void cuCtxPopCurrent_v2(CUcontext* handle) {
  set_optional(handle, any_context(nullptr)->handle());
  this_thread().contexts.pop_back();
}

void cuCtxSetCurrent(CUcontext handle) {
  const std::shared_ptr<Context> context = handle ? any_context(handle) : nullptr;
  auto& stack = this_thread().contexts;
  if (!stack.empty()) stack.pop_back();
  if (context) stack.push_back(context);
}

void cuCtxGetCurrent(CUcontext* handle) {
  const auto& stack = this_thread().contexts;
  deref(handle) = stack.empty() ? nullptr : stack.back()->handle();
}

void cuCtxGetDevice_v2(CUdevice* device, CUcontext handle) {
  deref(device) = any_context(handle)->device;
}
void cuCtxGetDevice(CUdevice* device) {
  api::cuCtxGetDevice_v2(device, nullptr);
}
void cuCtxGetFlags(unsigned* flags) {
  deref(flags) = current_context()->flags;
}

void cuCtxGetId(CUcontext handle, unsigned long long* id) {
  const std::shared_ptr<Context> context = any_context(handle);
  require(context->active, CUDA_ERROR_CONTEXT_IS_DESTROYED);
  deref(id) = context->id;
}

void cuCtxGetApiVersion(CUcontext handle, unsigned* version) {
  require(any_context(handle)->active, CUDA_ERROR_INVALID_CONTEXT);
  deref(version) = 3020;
}

void cuCtxSynchronize_v2(CUcontext handle) {
  const std::shared_ptr<Context> context = context_or_current(handle);
  require_no_capture(*context);
  context->finish_work();
  context->require_usable();
}

void cuCtxSynchronize() {
  api::cuCtxSynchronize_v2(nullptr);
}
void cuCtxSetLimit(CUlimit limit, size_t value) {
  current_context()->limits[limit] = value;
}

void cuCtxGetLimit(size_t* value, CUlimit limit) {
  require(current_context()->limits.contains(limit), CUDA_ERROR_UNSUPPORTED_LIMIT);
  deref(value) = current_context()->limits[limit];
}

void cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  set_optional(least, 0);
  set_optional(greatest, kGreatestPriority);
}

void cuCtxEnablePeerAccess(CUcontext handle, unsigned flags) {
  const CUdevice peer = Handles<Context>::get(handle, CUDA_ERROR_INVALID_CONTEXT)->device;
  const std::shared_ptr<Context> context = current_context();
  require_valid(flags == 0);
  require(peer != context->device, CUDA_ERROR_INVALID_DEVICE);
  require((context->peers & device_bit(peer)) == 0, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
  context->peers |= device_bit(peer);
}

void cuCtxDisablePeerAccess(CUcontext handle) {
  const uint32_t peer = device_bit(Handles<Context>::get(handle, CUDA_ERROR_INVALID_CONTEXT)->device);
  require((current_context()->peers & peer) != 0, CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
  current_context()->peers &= ~peer;
}

}  // namespace api
}  // namespace simgpu
