#include "driver/error_log.h"

#include <list>
#include <string>

#include "driver/state.h"
#include "driver_api.h"
#include "enum_names.h"

namespace simgpu {
namespace {

struct LogCallback {
  CUlogsCallback function;
  void* user_data;
};

// A handle is the address of its entry.
std::list<LogCallback>& log_callbacks() {
  return leaked<std::list<LogCallback>>();
}

}  // namespace

void log_failure(const char* function, CUresult status) {
  std::unique_lock lock(driver_mutex());
  const std::list<LogCallback> callbacks = log_callbacks();
  lock.unlock();
  for (const LogCallback& callback : callbacks) {
    std::string message = std::string(function) + " returned " + driver_error_name(status);
    callback.function(callback.user_data, CU_LOG_LEVEL_ERROR, message.data(), message.size());
  }
}

namespace api {

void cuLogsRegisterCallback(CUlogsCallback function, void* user_data, CUlogsCallbackHandle* handle) {
  require_valid(function != nullptr);
  log_callbacks().push_back({function, user_data});
  set_optional(handle, reinterpret_cast<CUlogsCallbackHandle>(&log_callbacks().back()));
}

void cuLogsUnregisterCallback(CUlogsCallbackHandle handle) {
  const auto* const wanted = reinterpret_cast<const LogCallback*>(handle);
  require_valid(log_callbacks().remove_if([&](const LogCallback& entry) { return &entry == wanted; }) == 1);
}

}  // namespace api
}  // namespace simgpu
