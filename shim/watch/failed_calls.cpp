#include "watch/failed_calls.h"

#include <driver_types.h>

#include <chrono>

#include "failures/unfinished.h"
#include "watch/closing.h"
#include "watch/failed_allocations.h"
#include "watch/operation.h"
#include "watch/results.h"
#include "watch/session.h"
#include "watch/stop.h"

namespace nanwatch {
namespace {

using Clock = std::chrono::steady_clock;

// A framework turns a failed call into an exception at once.
constexpr std::chrono::seconds kEchoTime{1};
thread_local Clock::time_point last_failure;

// Marks the end of a failure's report, which can take seconds to write.
struct Reporting {
  NoCancel no_cancel;
  ~Reporting() { note_failure_on_this_thread(); }
};

std::string name_of_error(Session& session, int status, bool may_call_cuda) {
  const char* name = nullptr;
  if (may_call_cuda && session.has_driver())
    session.driver().cuGetErrorName_fn(static_cast<CUresult>(status), &name);
  return name ? name : "error " + std::to_string(status);
}

}  // namespace

void note_failure_on_this_thread() {
  last_failure = Clock::now();
  ThreadActivity::current().has_failed = true;
}

Whereabouts whereabouts(Session& session, std::string_view function) {
  start_reading_results();
  Whereabouts where{function, site_here(session, 0)};
  if (session.config.stack_height > 0) where.site.stack = capture_stack();
  std::unique_lock lock(session.mutex);
  const std::optional<OddUpload> odd = session.uploads.odd();
  lock.unlock();
  if (odd) where.odd_upload = odd->sentence();
  return where;
}

Whereabouts whereabouts(Call& call) {
  return whereabouts(call.session, name_as_called(call));
}

std::optional<DeviceMemoryLeft> memory_left(Session& session) {
  if (!session.has_driver()) return std::nullopt;
  const RelaxedCapture relaxed(session.driver());
  size_t free = 0;
  size_t total = 0;
  if (session.driver().cuMemGetInfo_fn(&free, &total) != CUDA_SUCCESS) return std::nullopt;
  return DeviceMemoryLeft{free, total};
}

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

void report_device_fault(Session& session, std::string_view function, CUresult status, CUcontext handle) {
  const Reporting reporting;
  if (!handle) session.driver().cuCtxGetCurrent_fn(&handle);
  Fault fault{name_of_error(session, status, true)};
  {
    const std::lock_guard lock(session.mutex);
    const auto context = session.contexts.find(handle);
    if (context == session.contexts.end() || std::exchange(context->second->has_faulted, true)) return;
    collect_results(session, true);
    if (context->second->can_scan.exchange(false)) context->second->pending->give_up();
    session.timeline.note_unknown_launches(session.passed_launches);
    fault.streams = session.timeline.unfinished(handle);
    fault.has_unknown_launches = session.timeline.has_unknown_launches();
  }
  report_fault(session.failures, whereabouts(session, function), fault);
}

void probe_for_fault(Session& session, std::string_view function) {
  if (!session.has_driver()) return;
  const RelaxedCapture relaxed(session.driver());
  size_t free = 0;
  size_t total = 0;
  const CUresult status = session.driver().cuMemGetInfo_fn(&free, &total);
  if (is_fatal(status)) report_device_fault(session, function, status);
}

void report_if_rejected(Call& call, std::string_view kernel, const std::function<Diagnosis()>& diagnose) {
  if (call.succeeds() || is_fatal(call.result()) || call.result() == CUDA_ERROR_DEINITIALIZED) return;
  const Reporting reporting;
  Whereabouts where = whereabouts(call);
  where.site.kernel = kernel;
  if (!call.session.failures.is_new("call_failure", where.site.stack, call.result())) return;
  report_rejected_work(
      call.session.failures, where,
      {call.result(), name_of_error(call.session, call.result(), !call.is_only_observed), diagnose()});
}

void report_runtime_refusal(Session& session, std::string_view function, const char* kernel, int error) {
  // The two sets of codes agree on these.
  if (is_fatal(static_cast<CUresult>(error)) || error == cudaErrorCudartUnloading) return;
  const Reporting reporting;
  Whereabouts where = whereabouts(session, function);
  if (kernel) where.site.kernel = intern(kernel);
  if (!session.failures.is_new("call_failure", where.site.stack, error)) return;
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
  Refusal refusal{error, known == std::end(kNames) ? name_of_error(session, error, false) : known->second};
  if (error == cudaErrorInvalidConfiguration)
    refusal.diagnosis.cause = "a dimension of the grid or the block is 0 or too large";
  report_rejected_work(session.failures, where, refusal);
}

void report_library_failure(Call& call, Diagnosis diagnosis) {
  const Reporting reporting;
  Session& session = call.session;
  call.is_reported = true;
  probe_for_fault(session, call.name);
  const Whereabouts where = whereabouts(session, call.name);
  if (!session.failures.is_new("library_failure", where.site.stack, call.forward())) return;
  report_library_refusal(session.failures, where, {call.forward(), call.status_name(), std::move(diagnosis)},
                         memory_left(session));
}

void on_throw(Session& session, Thrown thrown) {
  settle_failed_allocation(session);
  probe_for_fault(session, "a throw");
  thrown.is_echo = Clock::now() - last_failure < kEchoTime;
  thrown.launches = coverage_so_far(session).launches;
  const Reporting reporting;
  // First of all, since the main thread does not wait for us.
  std::vector<Stack> threads = thrown.is_echo ? std::vector<Stack>{} : python_threads();
  const Whereabouts where = whereabouts(session, "throw");
  if (!threads.empty() && resolve_stack(where.site.stack).python.empty())
    thrown.main_thread = std::move(threads.front());
  if (session.failures.is_new("exception", where.site.stack, 0))
    report_throw(session.failures, where, thrown);
}

void listen_to_python() {
  prepare_python_for_stops();
  watch_python_errors([](const PythonError& error) {
    with_running_session([&](Session& session) {
      if (error.is_ours) on_uncaught_finding(session, error.is_on_main_thread);
      start_reading_results();
      report_python_error(session.failures, error, session.step());
    });
  });
}

}  // namespace nanwatch
