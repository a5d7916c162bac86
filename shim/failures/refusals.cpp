#include "failures/refusals.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "base/kernel_name.h"
#include "report/words.h"

namespace nanwatch {
namespace {

// Less than cuDNN or cuBLAS needs to load its kernels and take a workspace.
constexpr uint64_t kLittleMemory = uint64_t{512} << 20;

void add_diagnosis(Failure& failure, const Diagnosis& diagnosis) {
  std::string_view title = "given";
  for (const std::string& line : diagnosis.arguments) failure.page.section(std::exchange(title, ""), line);
  if (!diagnosis.cause.empty()) failure.page.section("cause", diagnosis.cause);
  failure.advice = diagnosis.advice;
}

}  // namespace

void report_library_refusal(FailureLog& log, const Whereabouts& where, const Refusal& refusal,
                            std::optional<DeviceMemoryLeft> memory) {
  Failure failure = log.begin("library_failure",
                              fmt::format("{} failed with {}", where.function, refusal.status_name), where);
  Diagnosis diagnosis = refusal.diagnosis;
  if (diagnosis.cause.empty() && memory && memory->free < kLittleMemory) {
    diagnosis.cause =
        "the GPU is nearly full, and this library reports running out of memory under other names";
    diagnosis.advice =
        "Leave it room: use a smaller batch, or keep the framework's pool from taking the whole device.";
  }
  if (diagnosis.cause.empty()) diagnosis.cause = "cause unknown";
  add_diagnosis(failure, diagnosis);
  failure.page.section(
      "memory", memory ? fmt::format("{} free of {}", exact_bytes(memory->free), rounded_bytes(memory->total))
                       : "not known: this thread has no working CUDA context");
  log.publish(failure,
              {{"function", where.function},
               {"status", refusal.status_name},
               {"code", refusal.status},
               {"arguments", diagnosis.arguments},
               {"cause", diagnosis.cause},
               {"free_bytes", memory ? nlohmann::ordered_json(memory->free) : nlohmann::ordered_json()}});
}

void report_rejected_work(FailureLog& log, const Whereabouts& where, const Refusal& refusal) {
  const std::string kernel = short_kernel_name(where.site.kernel);
  const std::string what = kernel.empty() ? std::string(where.function) : "the launch of " + kernel;
  Failure failure =
      log.begin("call_failure",
                fmt::format("{} was rejected with {}, and did nothing", what, refusal.status_name), where);
  add_diagnosis(failure, refusal.diagnosis);
  log.publish(failure, {{"function", where.function},
                        {"error", refusal.status_name},
                        {"code", refusal.status},
                        {"kernel", kernel},
                        {"arguments", refusal.diagnosis.arguments},
                        {"cause", refusal.diagnosis.cause}});
}

}  // namespace nanwatch
