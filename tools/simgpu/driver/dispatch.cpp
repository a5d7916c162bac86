#include "driver/dispatch.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <string_view>

#include "common/error_text.h"
#include "driver/error_log.h"
#include "driver/module.h"
#include "driver/settings.h"
#include "driver/state.h"
#include "driver_api.h"
#include "enum_names.h"

namespace simgpu {
namespace {

enum class Phase : uint8_t { fresh, initialised, forked };
std::atomic<Phase> phase = Phase::fresh;

int run(const EntryPoint& entry, CallBody body) {
  // Another thread may have held the mutex at a fork, so a child never takes it.
  if (entry.usable_before_init) return status_of<int>(body);
  if (phase != Phase::initialised) return CUDA_ERROR_NOT_INITIALIZED;
  this_thread().per_thread_stream = entry.per_thread_stream;
  const std::lock_guard lock(driver_mutex());
  try {
    return status_of<int>(body);
  } catch (const std::bad_alloc&) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  } catch (const Unsupported& error) {
    complain(error.what());
    return CUDA_ERROR_NOT_SUPPORTED;
  } catch (const nanwatch::ptx::Error& error) {
    complain(error.what());
    return CUDA_ERROR_INVALID_PTX;
  }
}

}  // namespace

std::mutex& driver_mutex() {
  static std::mutex* const mutex = [] {
    auto* const spinning = new std::mutex;
    *spinning->native_handle() = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    return spinning;
  }();
  return *mutex;
}

ThreadState& this_thread() {
  thread_local auto* const state = new ThreadState;
  return *state;
}

CUresult dispatch(const EntryPoint& entry, const void* parameters, const void* kernel, CallBody body) {
  Tracer::Call call{CUPTI_CB_DOMAIN_DRIVER_API, entry, parameters, nullptr};
  if (kernel && phase == Phase::initialised && tracer().enabled(call.domain, entry.callback_id)) {
    const std::lock_guard lock(driver_mutex());
    call.symbol = launch_symbol(kernel);
  }
  tracer().trace(call, [&] { call.status = run(entry, body); });
  const auto status = static_cast<CUresult>(call.status);
  const bool failed = status != CUDA_SUCCESS && status != CUDA_ERROR_NOT_READY;
  if (failed && phase == Phase::initialised) log_failure(entry.name, status);
  return status;
}

namespace api {

void cuInit(unsigned flags) {
  require_valid(flags == 0);
  require(phase != Phase::forked, CUDA_ERROR_NOT_INITIALIZED);
  const std::lock_guard lock(driver_mutex());
  if (phase == Phase::initialised) return;
  settings() = Settings::from_environment();
  require(settings().devices > 0, CUDA_ERROR_NO_DEVICE);
  pthread_atfork(nullptr, nullptr, [] { phase = Phase::forked; });
  phase = Phase::initialised;
}

void cuDriverGetVersion(int* version) {
  deref(version) = CUDA_VERSION;
}

void cuGetErrorName(CUresult error, const char** name) {
  deref(name) = driver_error_name(error);
  require_valid(*name != nullptr);
}

void cuGetErrorString(CUresult error, const char** text) {
  api::cuGetErrorName(error, text);
  if (error_text(error)) *text = error_text(error);
}

// NVIDIA's own libraries ask for these undocumented tables; some carry on without them.
void cuGetExportTable(const void** table, const CUuuid*) {
  deref(table) = nullptr;
  fail(CUDA_ERROR_NOT_SUPPORTED);
}

void cuGetProcAddress_v2(const char* symbol, void** function, int version, cuuint64_t flags,
                         CUdriverProcAddressQueryResult* outcome) {
  require_valid(symbol && version <= CUDA_VERSION && flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
  deref(function) = nullptr;
  const auto name_of = [](const ProcAddress& entry) { return std::string_view(entry.name); };
  const auto versions = std::ranges::equal_range(proc_addresses(), std::string_view(symbol), {}, name_of);
  for (const ProcAddress& entry : versions) {
    if (entry.version > version) break;
    *function = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ? entry.per_thread : entry.legacy;
  }
  set_optional(outcome, *function          ? CU_GET_PROC_ADDRESS_SUCCESS
                        : versions.empty() ? CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND
                                           : CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
}

void cuGetProcAddress(const char* symbol, void** function, int version, cuuint64_t flags) {
  api::cuGetProcAddress_v2(symbol, function, version, flags, nullptr);
  require(*function != nullptr, CUDA_ERROR_NOT_FOUND);
}

}  // namespace api
}  // namespace simgpu
