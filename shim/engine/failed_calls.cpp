#include "engine/failed_calls.h"

#include <driver_types.h>

#include <algorithm>
#include <set>
#include <thread>

#include "base/guard.h"
#include "device/driver_scopes.h"
#include "engine/internal/tracker.h"
#include "engine/thread_activity.h"
#include "failures/unfinished.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A framework turns a failed call into an exception at once.
constexpr auto kEchoTime = 1s;

thread_local Clock::time_point last_failure;

// Notes the failure when its report ends, since that can take seconds to write.
struct Reporting {
  NoCancel no_cancel;
  ~Reporting() { note_failure_on_this_thread(); }
};

// Neither the runtime nor the driver may be asked for these, since they are seen in a CUPTI callback.
std::string name_of_runtime_error(int error) {
  constexpr std::pair<int, const char*> kNames[] = {
#define NAMED(code) {code, #code}
      NAMED(cudaErrorInvalidValue),
      NAMED(cudaErrorMemoryAllocation),
      NAMED(cudaErrorInvalidConfiguration),
      NAMED(cudaErrorInvalidPitchValue),
      NAMED(cudaErrorInvalidSymbol),
      NAMED(cudaErrorInvalidMemcpyDirection),
      NAMED(cudaErrorInvalidDeviceFunction),
      NAMED(cudaErrorNoKernelImageForDevice),
      NAMED(cudaErrorUnsupportedPtxVersion),
      NAMED(cudaErrorInvalidResourceHandle)
#undef NAMED
  };
  const auto* const known = std::ranges::find(kNames, error, &std::pair<int, const char*>::first);
  return known == std::end(kNames) ? "error " + std::to_string(error) : known->second;
}

CUresult query_memory(const Driver& driver, DeviceMemoryLeft& left) {
  const RelaxedCapture relaxed(driver);
  return driver.cuMemGetInfo_fn(&left.free, &left.total);
}

}  // namespace

bool is_fatal(CUresult status) {
  switch (status) {
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK:
      return true;
    default:
      return false;
  }
}

void note_failure_on_this_thread() {
  last_failure = Clock::now();
  ThreadActivity::current().has_failed = true;
}

void FailedCalls::report_device_fault(std::string_view function, CUresult status) {
  const Reporting reporting;
  CUcontext handle = nullptr;
  tracker_.driver().cuCtxGetCurrent_fn(&handle);
  Fault fault{name_of_error(status)};
  {
    const auto tables = tracker_.lock();
    const auto context = tables->contexts.find(handle);
    if (context == tables->contexts.end() || !context->second->note_fault()) return;
    tables->collect_results(true);
    context->second->stop_scanning();
    const Timeline& timeline = tracker_.timeline(*tables);
    fault.streams = timeline.unfinished(handle);
    fault.has_unknown_launches = timeline.has_unknown_launches();
  }
  report_fault(log_, whereabouts(function), fault);
}

void FailedCalls::probe_for_fault(std::string_view function) {
  DeviceMemoryLeft unused;
  const CUresult status = query_memory(tracker_.driver(), unused);
  if (is_fatal(status)) report_device_fault(function, status);
}

void FailedCalls::probe_busy_contexts(std::chrono::milliseconds patience) {
  const std::vector<Timeline::Unfinished> unfinished = tracker_.lock()->timeline.unfinished(nullptr);
  std::set<CUcontext> busy;
  for (const Timeline::Unfinished& open : unfinished)
    busy.insert(static_cast<CUcontext>(const_cast<void*>(open.stream.context)));
  for (const CUcontext context : busy) {
    const ContextScope current(tracker_.driver(), context);
    await_legacy_stream(patience);
    probe_for_fault("exit");
  }
}

void FailedCalls::report_if_rejected(std::string_view function, CUresult status, std::string_view kernel,
                                     const std::function<Diagnosis()>& diagnose) {
  if (status == CUDA_SUCCESS || is_fatal(status) || status == CUDA_ERROR_DEINITIALIZED) return;
  const Reporting reporting;
  Whereabouts where = whereabouts(function);
  where.site.kernel = kernel;
  if (log_.is_new("call_failure", where.site.stack, status))
    report_rejected_work(log_, where, {status, name_of_error(status), diagnose()});
}

void FailedCalls::report_runtime_refusal(std::string_view function, const char* kernel, int error) {
  // The runtime's codes and the driver's agree on these.
  if (is_fatal(static_cast<CUresult>(error)) || error == cudaErrorCudartUnloading) return;
  const Reporting reporting;
  Whereabouts where = whereabouts(function);
  if (kernel) where.site.kernel = intern(kernel);
  if (!log_.is_new("call_failure", where.site.stack, error)) return;
  Refusal refusal{error, name_of_runtime_error(error)};
  if (error == cudaErrorInvalidConfiguration)
    refusal.diagnosis.cause = "a dimension of the grid or the block is 0 or too large";
  report_rejected_work(log_, where, refusal);
}

void FailedCalls::report_library_failure(std::string_view function, const Refusal& refusal) {
  const Reporting reporting;
  probe_for_fault(function);
  const Whereabouts where = whereabouts(function);
  if (log_.is_new("library_failure", where.site.stack, refusal.status))
    report_library_refusal(log_, where, refusal, memory_left());
}

void FailedCalls::report_throw(Thrown thrown) {
  probe_for_fault("a throw");
  thrown.is_echo = Clock::now() - last_failure < kEchoTime;
  thrown.launches = tracker_.launches(*tracker_.lock());
  const Reporting reporting;
  // First of all, since the main thread does not wait for us.
  std::vector<Stack> threads = thrown.is_echo ? std::vector<Stack>{} : python_threads();
  const Whereabouts where = whereabouts("throw");
  if (!threads.empty() && resolve_stack(where.site.stack).python.empty())
    thrown.main_thread = std::move(threads.front());
  if (log_.is_new("exception", where.site.stack, 0)) nanwatch::report_throw(log_, where, thrown);
}

void FailedCalls::report_python_error(const PythonError& error) {
  process_.on_failure();
  nanwatch::report_python_error(log_, error, tracker_.steps().current());
}

void FailedCalls::print_held_report() {
  log_.print_held_report();
}

Whereabouts FailedCalls::whereabouts(std::string_view function) {
  // A process that fails gets closing lines even if it never launched.
  process_.on_failure();
  Whereabouts where{function, sites_.here(0)};
  // A framework's worker has no line of its own, but its adapter may know the one that it is working for.
  const bool has_callers_line = !runs_python() && !resolve_stack(where.site.stack).python.empty();
  if (tracker_.config().stack_height > 0 && !has_callers_line) where.site.stack = capture_stack();
  const std::optional<OddUpload> odd = tracker_.lock()->uploads.odd();
  if (odd) where.odd_upload = odd->sentence();
  return where;
}

std::optional<DeviceMemoryLeft> FailedCalls::memory_left() const {
  DeviceMemoryLeft left;
  return query_memory(tracker_.driver(), left) == CUDA_SUCCESS ? std::optional(left) : std::nullopt;
}

std::string FailedCalls::name_of_error(CUresult status) const {
  const char* name = nullptr;
  tracker_.driver().cuGetErrorName_fn(status, &name);
  return name ? name : "error " + std::to_string(status);
}

// The last kernels may have no scan after them. Any other stream than this one may have been destroyed.
void FailedCalls::await_legacy_stream(std::chrono::milliseconds patience) const {
  if (tracker_.has_open_captures()) return;
  const Clock::time_point deadline = Clock::now() + patience;
  while (Clock::now() < deadline &&
         tracker_.driver().cuStreamQuery_fn(CU_STREAM_LEGACY) == CUDA_ERROR_NOT_READY)
    std::this_thread::sleep_for(1ms);
}

}  // namespace nanwatch
