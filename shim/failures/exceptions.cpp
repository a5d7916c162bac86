#include "failures/exceptions.h"

#include <algorithm>
#include <span>
#include <utility>

#include "config/values.h"

namespace nanwatch {
namespace {

using Voice = FailurePolicy::Voice;

constexpr size_t kLongestHeadline = 300;
constexpr size_t kLongestMessage = 4096;

constexpr std::string_view kSignsOfShortage[] = {
    "out of memory",      "memory not enough", "memory isn't enough",          "memory is not enough",
    "resource_exhausted", "resourceexhausted", "allocate output memory failed"};
constexpr std::string_view kSignsOfError[] = {"cuda error",     "cudaerror",          "cuda_error",
                                              "cuda failure",   "cuda runtime error", "cuda driver error",
                                              "cudnn error",    "cudnn_status_",      "cublas error",
                                              "cublas_status_", "nccl error"};

bool has_one_of(std::string_view text, std::span<const std::string_view> signs) {
  const std::string lower = lower_case(text);
  return std::ranges::any_of(signs,
                             [&](std::string_view sign) { return lower.find(sign) != std::string::npos; });
}

bool has_a_sign(std::string_view text) {
  return has_one_of(text, kSignsOfShortage) || has_one_of(text, kSignsOfError);
}

// Frameworks wrap the one line that matters in banners and backtraces.
std::string telling_line(std::string_view message) {
  std::string_view first;
  while (!message.empty()) {
    const std::string_view line = message.substr(0, message.find('\n'));
    message.remove_prefix(std::min(message.size(), line.size() + 1));
    if (has_a_sign(line)) return std::string(line.substr(0, kLongestHeadline));
    if (first.empty()) first = line;
  }
  return std::string(first.substr(0, kLongestHeadline));
}

}  // namespace

bool is_about_the_gpu(std::string_view message) {
  return has_a_sign(message.substr(0, 16 * kLongestMessage)) &&
         message.find("DefaultCPUAllocator") == std::string_view::npos;
}

void report_throw(FailureLog& log, const Whereabouts& where, const Thrown& thrown) {
  CppException exception{.call = resolve_call(where, log.stack_height()),
                         .type = thrown.type,
                         .message = thrown.message.substr(0, kLongestMessage),
                         .main_thread = thrown.main_thread ? thrown.main_thread->site() : std::nullopt};
  FailureEvent failure{.headline = thrown.type + " was thrown: " + telling_line(thrown.message),
                       .site = exception.call.site ? exception.call.site : exception.main_thread,
                       .step = where.site.step};
  if (exception.main_thread) {
    exception.main_thread_stacks = frames_to_show(*thrown.main_thread, log.stack_height());
    failure.advice = "To keep a framework's workers in step with Python: --sync";
  }
  failure.details = std::move(exception);

  // The program may be about to catch it. Libraries probe for a GPU that way, but seldom for memory.
  Voice voice = has_one_of(failure.headline, kSignsOfShortage) ? Voice::brief : Voice::held;
  if (thrown.is_echo) voice = Voice::silent;
  log.publish(std::move(failure), {.voice = voice, .needs_bad_exit = true, .launches = thrown.launches});
}

void report_python_error(FailureLog& log, const PythonError& error, uint64_t step) {
  const std::string line = error.text.substr(0, std::min(error.text.find('\n'), kLongestHeadline));
  FailureEvent failure{
      .headline = (error.is_on_main_thread ? "an unhandled " : "a thread died of ") + line,
      .site = error.stack.site(),
      .step = step,
      .details = PythonException{error.text.substr(0, kLongestMessage), error.is_on_main_thread}};
  // Python prints it.
  log.publish(std::move(failure), {.voice = Voice::silent, .needs_bad_exit = error.is_on_main_thread});
}

}  // namespace nanwatch
