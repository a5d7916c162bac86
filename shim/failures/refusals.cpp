#include "failures/refusals.h"

#include <fmt/format.h>

#include "base/kernel_name.h"

namespace nanwatch {
namespace {

// Less than cuDNN or cuBLAS needs to load its kernels and take a workspace.
constexpr uint64_t kLittleMemory = uint64_t{512} << 20;

}  // namespace

void report_library_refusal(FailureLog& log, const Whereabouts& where, const Refusal& refusal,
                            std::optional<DeviceMemoryLeft> memory) {
  Diagnosis diagnosis = refusal.diagnosis;
  if (diagnosis.cause.empty() && memory && memory->free < kLittleMemory) {
    diagnosis.cause =
        "the GPU is nearly full, and this library reports running out of memory under other names";
    diagnosis.advice =
        "Leave it room: use a smaller batch, or keep the framework's pool from taking the whole device.";
  }
  if (diagnosis.cause.empty()) diagnosis.cause = "cause unknown";
  const LoggedCall call = resolve_call(where, log.stack_height());
  log.publish({.headline = fmt::format("{} failed with {}", where.function, refusal.status_name),
               .site = call.site,
               .step = where.site.step,
               .details = LibraryFailure{.call = call,
                                         .status = refusal.status_name,
                                         .code = refusal.status,
                                         .arguments = diagnosis.arguments,
                                         .cause = diagnosis.cause,
                                         .free_bytes = memory ? std::optional(memory->free) : std::nullopt,
                                         .total_bytes = memory ? std::optional(memory->total) : std::nullopt},
               .advice = diagnosis.advice});
}

void report_rejected_work(FailureLog& log, const Whereabouts& where, const Refusal& refusal) {
  const std::string kernel = short_kernel_name(where.site.kernel);
  const std::string what = kernel.empty() ? std::string(where.function) : "the launch of " + kernel;
  const LoggedCall call = resolve_call(where, log.stack_height());
  log.publish({.headline = fmt::format("{} was rejected with {}, and did nothing", what, refusal.status_name),
               .site = call.site,
               .step = where.site.step,
               .details = CallFailure{.call = call,
                                      .error = refusal.status_name,
                                      .code = refusal.status,
                                      .kernel = kernel,
                                      .arguments = refusal.diagnosis.arguments,
                                      .cause = refusal.diagnosis.cause},
               .advice = refusal.diagnosis.advice});
}

}  // namespace nanwatch
