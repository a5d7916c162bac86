// CUPTI's callback API, for the driver and runtime domains. No activity is recorded.
#include <cupti_activity.h>
#include <cupti_version.h>

#include <cstdio>

#include "common/failure.h"
#include "common/tracer.h"
#include "enum_names.h"

namespace simgpu {
namespace {

Tracer& tracer() {
  static Tracer* const found = find_tracer(dlopen("libcuda.so.1", RTLD_NOW));
  require(found != nullptr, CUPTI_ERROR_NOT_INITIALIZED);
  return *found;
}

Tracer& tracer_of(CUpti_SubscriberHandle subscriber) {
  require(subscriber && subscriber == tracer().subscriber(), CUPTI_ERROR_INVALID_PARAMETER);
  return tracer();
}

void require_enabled(bool accepted, CUpti_CallbackDomain domain) {
  const bool is_api = domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API;
  require(accepted, is_api ? CUPTI_ERROR_INVALID_PARAMETER : CUPTI_ERROR_NOT_SUPPORTED);
}

template <typename Body>
CUptiResult guarded(const Body& body) {
  return status_of<CUptiResult>(body);
}

}  // namespace
}  // namespace simgpu

using namespace simgpu;

#pragma GCC visibility push(default)
extern "C" {

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback, void* user_data) {
  return guarded([&] {
    require(subscriber && callback, CUPTI_ERROR_INVALID_PARAMETER);
    CUpti_SubscriberHandle fresh = tracer().subscribe(callback, user_data);
    require(fresh != nullptr, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
    *subscriber = fresh;
  });
}

CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback,
                              void* user_data, CUpti_SubscriberParams* parameters) {
  const CUptiResult result = cuptiSubscribe(subscriber, callback, user_data);
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED && parameters &&
      parameters->oldSubscriberName) {
    std::snprintf(parameters->oldSubscriberName, parameters->oldSubscriberSize, "another CUPTI client");
  }
  return result;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber) {
  return guarded([&] { tracer_of(subscriber).unsubscribe(); });
}

CUptiResult cuptiFinalize() {
  return guarded([] { tracer().unsubscribe(); });
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  return guarded([&] { require_enabled(tracer_of(subscriber).enable(domain, id, on), domain); });
}

CUptiResult cuptiEnableDomain(uint32_t on, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain) {
  return guarded([&] { require_enabled(tracer_of(subscriber).enable_domain(domain, on), domain); });
}

CUptiResult cuptiGetCallbackState(uint32_t* on, CUpti_SubscriberHandle subscriber,
                                  CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  if (!on) return CUPTI_ERROR_INVALID_PARAMETER;
  return guarded([&] { *on = tracer_of(subscriber).enabled(domain, id); });
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
  if (!name) return CUPTI_ERROR_INVALID_PARAMETER;
  *name = domain == CUPTI_CB_DOMAIN_DRIVER_API    ? driver_callback_name(id)
          : domain == CUPTI_CB_DOMAIN_RUNTIME_API ? runtime_callback_name(id)
                                                  : nullptr;
  return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
  if (!text) return CUPTI_ERROR_INVALID_PARAMETER;
  *text = cupti_result_name(result);
  return *text ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetVersion(uint32_t* version) {
  if (!version) return CUPTI_ERROR_INVALID_PARAMETER;
  *version = CUPTI_API_VERSION;
  return CUPTI_SUCCESS;
}

}  // extern "C"
#pragma GCC visibility pop
