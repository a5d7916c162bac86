#include <array>
#include <atomic>
#include <string>

#include "driver/context.h"
#include "driver/dispatch.h"
#include "driver/state.h"
#include "enum_names.h"

namespace simgpu {
namespace {

class CallbackTracer final : public Tracer {
 public:
  CUpti_SubscriberHandle subscribe(CUpti_CallbackFunc callback, void* user_data) override {
    // A subscriber is never freed: another thread may be about to call it.
    auto fresh = std::make_unique<Subscriber>(Subscriber{callback, user_data});
    Subscriber* none = nullptr;
    if (!subscriber_.compare_exchange_strong(none, fresh.get())) return nullptr;
    return reinterpret_cast<CUpti_SubscriberHandle>(fresh.release());
  }

  CUpti_SubscriberHandle subscriber() const override {
    return reinterpret_cast<CUpti_SubscriberHandle>(subscriber_.load());
  }

  void unsubscribe() override {
    enable_domain(CUPTI_CB_DOMAIN_DRIVER_API, false);
    enable_domain(CUPTI_CB_DOMAIN_RUNTIME_API, false);
    subscriber_ = nullptr;
  }

  bool enable(CUpti_CallbackDomain domain, uint32_t id, bool on) override {
    if (!is_traced(domain) || id >= kMaxIds) return false;
    if (!(domain == CUPTI_CB_DOMAIN_DRIVER_API ? driver_callback_name(id) : runtime_callback_name(id)))
      return false;
    enabled_[domain][id] = on;
    return true;
  }

  bool enable_domain(CUpti_CallbackDomain domain, bool on) override {
    for (uint32_t id = 0; id < kMaxIds; ++id) enable(domain, id, on);
    return is_traced(domain);
  }

  bool enabled(CUpti_CallbackDomain domain, uint32_t id) const override {
    return is_traced(domain) && id < kMaxIds && enabled_[domain][id];
  }

  void trace(Call& call, CallBody body) override {
    ThreadState& thread = this_thread();
    if (thread.in_host_function || (thread.in_callback && !call.entry.allowed_in_callback)) {
      complain(std::string(call.entry.name) + " was called inside a " +
               (thread.in_callback ? "CUPTI callback" : "host function"));
      call.status = CUDA_ERROR_NOT_PERMITTED;
      return;
    }
    if (thread.in_callback || !subscriber_) return body();

    // The driver calls that a runtime call makes share its id.
    const uint32_t outer_id = thread.correlation_id;
    if (outer_id == 0) thread.correlation_id = ++last_correlation_id_;
    uint64_t correlation_data = 0;
    notify(call, CUPTI_API_ENTER, correlation_data);
    body();
    notify(call, CUPTI_API_EXIT, correlation_data);
    thread.correlation_id = outer_id;
  }

 private:
  static constexpr uint32_t kMaxIds = 2048;

  struct Subscriber {
    CUpti_CallbackFunc callback;
    void* user_data;
  };

  static bool is_traced(CUpti_CallbackDomain domain) {
    return domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API;
  }

  void notify(Call& call, CUpti_ApiCallbackSite site, uint64_t& correlation_data) const {
    const Subscriber* subscriber = subscriber_;
    if (!subscriber || !enabled(call.domain, call.entry.callback_id)) return;
    ThreadState& thread = this_thread();
    Context* context = thread.contexts.empty() ? nullptr : thread.contexts.back().get();
    const CUpti_CallbackData data{
        .callbackSite = site,
        .functionName = call.entry.name,
        .functionParams = call.parameters,
        .functionReturnValue = site == CUPTI_API_EXIT ? &call.status : nullptr,
        .symbolName = call.symbol,
        .context = reinterpret_cast<CUcontext>(context),
        .contextUid = context ? context->id.load() : 0,
        .correlationData = &correlation_data,
        .correlationId = thread.correlation_id,
    };
    thread.in_callback = true;
    subscriber->callback(subscriber->user_data, call.domain, call.entry.callback_id, &data);
    thread.in_callback = false;
  }

  std::atomic<Subscriber*> subscriber_ = nullptr;
  std::atomic<uint32_t> last_correlation_id_ = 0;
  std::array<std::array<std::atomic<bool>, kMaxIds>, CUPTI_CB_DOMAIN_RUNTIME_API + 1> enabled_{};
};

}  // namespace

Tracer& tracer() {
  return leaked<CallbackTracer>();
}

extern "C" [[gnu::visibility("default")]] Tracer* simgpu_tracer() {
  return &tracer();
}

}  // namespace simgpu
