#include "process/unwatched.h"

#include <fmt/format.h>
#include <link.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>

#include "base/libraries.h"
#include "base/log.h"
#include "config/load.h"
#include "engine/results.h"
#include "process/ancestors.h"
#include "process/start.h"
#include "report/words.h"

namespace nanwatch {
namespace {

struct Framework {
  const char* name;
  const char* path_part;  // of a library that is loaded whenever the framework is
};

constexpr Framework kFrameworks[] = {
    {"PyTorch", "/libtorch_cpu.so"}, {"TensorFlow", "/libtensorflow_framework.so"},
    {"JAX", "/jaxlib/_jax."},        {"JAX", "/jaxlib/xla_extension."},
    {"Paddle", "/libpaddle"},        {"MindSpore", "/mindspore/_c_expression."},
    {"CuPy", "/cupy/_core/core."},   {"Numba", "/numba/_dispatcher."},
};

constexpr int kNotTried = -1;
constinit std::atomic<int> start_status = kNotTried;
constinit std::atomic<bool> has_framework = false;
// The process that is to say it. A forked child inherits the number, and so keeps quiet.
constinit std::atomic<pid_t> speaker = 0;

bool is_present(const Framework& framework) {
  const auto matches = [](dl_phdr_info* file, size_t, void* part) -> int {
    return std::strstr(file->dlpi_name, static_cast<const char*>(part)) != nullptr;
  };
  return dl_iterate_phdr(matches, const_cast<char*>(framework.path_part)) != 0;
}

std::string loaded_frameworks() {
  std::vector<std::string_view> names;
  for (const Framework& framework : kFrameworks) {
    if (is_present(framework) && std::ranges::find(names, framework.name) == names.end())
      names.emplace_back(framework.name);
  }
  if (names.empty()) return "a framework was";
  return fmt::format("{} {}", fmt::join(names, " and "), names.size() == 1 ? "was" : "were");
}

std::string reason(const Engine& engine) {
  if (!engine.config().devices.gpu)
    return "--devices leaves out the GPU, and no operator on the CPU was seen";
  if (start_status == CUDA_SUCCESS) return "it launched no kernel";
  if (start_status == kNotTried || !engine.has_driver())
    return is_loaded(kDriver) ? "it never started CUDA" : "it loaded no CUDA driver";
  const char* name = nullptr;
  engine.driver().cuGetErrorName_fn(static_cast<CUresult>(start_status.load()), &name);
  return "CUDA failed to start, with " + (name ? name : "error " + std::to_string(start_status));
}

void say_if_nothing_was_watched(int exit_status, void*) {
  // exit() was called by a signal handler that interrupted us.
  if (Guard::is_inside()) return;
  look_for_frameworks();
  const bool is_speaker = speaker == getpid();
  // An engine that has switched itself off has said so.
  with_engine(is_speaker ? start_engine() : running_engine(), [&](Engine& engine) {
    if (engine.results().has_seen_launches()) return tell_ancestors_of_work();
    // A program that has its GPU and fails before its first kernel ends with the cause of that.
    if (!is_speaker || has_working_descendant() || (exit_status != 0 && start_status == CUDA_SUCCESS)) return;
    warn(with_rank(
        fmt::format("nothing was watched: {} loaded, but {}", loaded_frameworks(), reason(engine))));
  });
}

// The first exit handler to be registered is the last to run.
[[gnu::constructor]] void arrange_closing_line() {
  on_exit(say_if_nothing_was_watched, nullptr);
  look_for_frameworks();
}

}  // namespace

void look_for_frameworks() noexcept {
  if (has_framework || std::ranges::none_of(kFrameworks, is_present) || has_framework.exchange(true)) return;
  const KeepErrno keep;
  const NoCancel no_cancel;
  try {
    if (load_config(environ).config.enable && speak_for_descendants()) speaker = getpid();
  } catch (const std::exception&) {
    speaker = getpid();
  }
}

void note_cuda_start(CUresult status) {
  if (start_status != CUDA_SUCCESS) start_status = status;
}

}  // namespace nanwatch
