// A callback may make no CUDA call, so all that it can do is take notes.
// CUPTI has room for one subscriber, so we leave as soon as a profiler asks.
#include "hooks/cupti.h"

#include <cupti.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <string>

#include "base/guard.h"
#include "base/log.h"
#include "engine/failed_calls.h"
#include "engine/thread_activity.h"
#include "hooks/hook.h"
#include "process/running.h"
#include "stacks/python_calls.h"

namespace nanwatch {
namespace {

constexpr int kUsageStatus = 2;
// Runtime calls whose names start so are followed.
constexpr std::string_view kRuntimeFamilies[] = {"cudaMalloc",
                                                 "cudaHostAlloc",
                                                 "cudaLaunch",
                                                 "__cudaLaunch",
                                                 "cudaMemcpy",
                                                 "cudaMemset",
                                                 "cudaGraphLaunch",
                                                 "cudaDeviceSynchronize",
                                                 "cudaStreamSynchronize",
                                                 "cudaEventSynchronize"};

std::atomic<bool> has_tried = false;
std::atomic<CUpti_SubscriberHandle> subscriber = nullptr;
decltype(&cuptiUnsubscribe) unsubscribe = nullptr;

class PastCall final : public Call {
 public:
  PastCall(Engine& watching, const Hook& hook, const CUpti_CallbackData& data)
      : Call(watching, hook.about.name, hook.about.order, hook.about.is_per_thread), data_(data) {}

  bool is_past() const override { return true; }
  CUcontext past_context() const override { return data_.context; }

 private:
  int make_real_call() override { return *static_cast<const CUresult*>(data_.functionReturnValue); }

  const CUpti_CallbackData& data_;
};

void on_driver_call(Engine& engine, CUpti_CallbackId id, const CUpti_CallbackData& data) {
  if (data.callbackSite != CUPTI_API_EXIT) return;
  for (const Hook* hook : driver_hooks()) {
    if (hook->about.callback_id != id) continue;
    PastCall call(engine, *hook, data);
    return hook->observe(call, data.functionParams);
  }
}

// cudaMemcpy_ptds is cudaMemcpy to the user, and __cudaLaunchKernel is what <<<>>> becomes.
std::string_view as_the_user_knows_it(std::string_view name) {
  if (name.starts_with("__")) name.remove_prefix(2);
  return name.substr(0, name.find('_'));
}

void on_runtime_call(Engine& engine, const CUpti_CallbackData& data) {
  const std::string_view name = as_the_user_knows_it(data.functionName);
  const bool is_entering = data.callbackSite == CUPTI_API_ENTER;
  ThreadActivity::current().runtime_call = is_entering ? name : std::string_view{};
  const bool was_reported = std::exchange(ThreadActivity::current().has_failed, false);
  if (is_entering || was_reported) return;
  const int error = *static_cast<const cudaError_t*>(data.functionReturnValue);
  const bool is_launch = name.starts_with("cudaLaunch") && name != "cudaLaunchHostFunc";
  if (error != cudaSuccess)
    engine.failed_calls().report_runtime_refusal(name, is_launch ? data.symbolName : nullptr, error);
}

void CUPTIAPI on_callback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  // Inside a wrapper, the call is the wrapper's to handle, or else it is our own.
  if (Guard::is_inside()) return;
  const NoCudaCalls forbidden;
  with_running_engine([&](Engine& engine) {
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API) on_driver_call(engine, id, call);
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) on_runtime_call(engine, call);
  });
}

// The program's own copy comes first: two active copies may not get on.
void* open_cupti() {
  if (void* loaded = find_loaded(kCupti)) return loaded;
  const char* const home = std::getenv("CUDA_HOME");
  const std::string toolkit = home ? home : "/usr/local/cuda";
  for (const std::string& folder : {std::string(), toolkit + "/lib64/", toolkit + "/extras/CUPTI/lib64/"}) {
    for (const char* soname : kCupti.sonames) {
      if (void* opened = soname ? dlopen((folder + soname).c_str(), RTLD_LAZY | RTLD_LOCAL) : nullptr)
        return opened;
    }
  }
  return nullptr;
}

// Returns what went wrong, if anything.
std::string subscribe() {
  void* const library = open_cupti();
  if (!library) return "libcupti was not found; add its folder to LD_LIBRARY_PATH";
#define CUPTI_FUNCTION(name) reinterpret_cast<decltype(&name)>(real_dlsym(library, #name))
  const auto subscribe = CUPTI_FUNCTION(cuptiSubscribe);
  const auto enable = CUPTI_FUNCTION(cuptiEnableCallback);
  const auto name_of = CUPTI_FUNCTION(cuptiGetCallbackName);
  unsubscribe = CUPTI_FUNCTION(cuptiUnsubscribe);
#undef CUPTI_FUNCTION
  if (!subscribe || !enable || !name_of || !unsubscribe) return "this libcupti lacks the callback API";

  CUpti_SubscriberHandle handle = nullptr;
  const CUptiResult status = subscribe(&handle, on_callback, nullptr);
  if (status == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) return "a profiler or a debugger has it";
  if (status != CUPTI_SUCCESS) return "cuptiSubscribe returned " + std::to_string(status);

  // An older CUPTI refuses the ids that it does not know, which does no harm.
  for (const Hook* hook : driver_hooks())
    enable(1, handle, CUPTI_CB_DOMAIN_DRIVER_API, hook->about.callback_id);
  for (CUpti_CallbackId id = 1; id < CUPTI_RUNTIME_TRACE_CBID_SIZE; ++id) {
    const char* name = nullptr;
    if (name_of(CUPTI_CB_DOMAIN_RUNTIME_API, id, &name) != CUPTI_SUCCESS || !name) continue;
    const auto is_its_family = [&](std::string_view family) {
      return std::string_view(name).starts_with(family);
    };
    if (std::ranges::any_of(kRuntimeFamilies, is_its_family))
      enable(1, handle, CUPTI_CB_DOMAIN_RUNTIME_API, id);
  }
  subscriber = handle;
  return {};
}

template <class... Arguments>
void make_way(Call&, Arguments...) {
  has_tried = true;
  if (const CUpti_SubscriberHandle ours = subscriber.exchange(nullptr)) unsubscribe(ours);
}

}  // namespace

void subscribe_to_cupti(const Config& config) {
  if (config.cupti == CuptiUse::off || has_tried.exchange(true)) return;
  const std::string problem = subscribe();
  if (problem.empty() || config.cupti != CuptiUse::on) return;
  warn("cannot subscribe to CUPTI, which --cupti on demands: " + problem +
       ". With --cupti auto it is done without.");
  flush_program_output();
  _exit(kUsageStatus);
}

constexpr auto on_subscribe = make_way<CUpti_SubscriberHandle*, CUpti_CallbackFunc, void*>;
constexpr auto on_subscribe_v2 =
    make_way<CUpti_SubscriberHandle*, CUpti_CallbackFunc, void*, CUpti_SubscriberParams*>;
#define DEFINE(name, handler) \
  NANWATCH_DEFINE_HOOK(hook_##name, #name, decltype(&name), handler, &kCupti, #name, #name)
DEFINE(cuptiSubscribe, on_subscribe)
DEFINE(cuptiSubscribe_v2, on_subscribe_v2)
DEFINE(cuptiFinalize, make_way<>)

std::span<Hook* const> profiler_hooks() {
  static constexpr Hook* kAll[] = {&hook_cuptiSubscribe, &hook_cuptiSubscribe_v2, &hook_cuptiFinalize};
  return kAll;
}

}  // namespace nanwatch
