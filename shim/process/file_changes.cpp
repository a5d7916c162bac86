#include "process/file_changes.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "base/guarded.h"
#include "base/log.h"
#include "base/signals.h"
#include "base/standard_error.h"
#include "engine/results.h"
#include "engine/thread_activity.h"
#include "engine/waits.h"
#include "process/open_files.h"
#include "process/running.h"
#include "process/stop.h"
#include "stacks/python_calls.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// A kernel can be waiting for this very file, as in a rendezvous between ranks.
constexpr auto kPatience = 3s;

// Null where a stop cannot happen.
Engine* engine_that_stops() {
  Engine* const engine = Guard::is_inside() ? nullptr : running_engine();
  return engine && engine->config().mode == DebugMode::check_and_abort && is_engine_of_this_process()
             ? engine
             : nullptr;
}

bool is_a_device(std::string_view path) {
  return path.starts_with("/proc/") || path.starts_with("/sys/") ||
         (path.starts_with("/dev/") && !path.starts_with("/dev/shm/"));
}

// Only for the scans that are in flight now, since other threads may go on launching.
void await_earlier_scans(Engine& engine) {
  static std::atomic<uint64_t> stuck_until = 0;
  // Scans that once kept us waiting are not waited for again.
  if (stuck_until != 0 && !engine.results().await_scans(0ms, stuck_until)) return;
  const uint64_t now = engine.waits().now();
  stuck_until = engine.results().await_scans(kPatience, now) ? 0 : now;
}

// Clean-up code often saves the model, which by now may be NaN. It runs, but the earlier file is kept.
void keep_earlier_file(int folder, const char* name) {
  static auto* const seen_paths = new Guarded<std::set<fs::path>>;
  std::error_code error;
  const fs::path base = folder == AT_FDCWD ? "." : fmt::format("/proc/self/fd/{}", folder);
  const fs::path path = fs::weakly_canonical(fs::absolute(base / name, error), error);
  const auto seen = seen_paths->lock();
  if (!seen->insert(path).second || !fs::is_regular_file(path, error) || fs::is_empty(path, error)) return;

  std::string kept = path.string() + ".before-stop";
  for (int number = 2; fs::exists(kept, error); ++number)
    kept = fmt::format("{}.before-stop-{}", path.string(), number);
  if (fs::copy_file(path, kept, error)) {
    warn(fmt::format("{} is being replaced after the stop; what it held is kept as {}", printable(name),
                     printable(kept)));
  } else {
    warn(fmt::format("{} is being replaced after the stop, and could not be kept: {}", printable(name),
                     error.message()));
    fs::remove(kept, error);
  }
}

}  // namespace

bool may_change_file(FileChange change, int folder, const char* path) {
  Engine* const watching = engine_that_stops();
  const ThreadActivity& activity = ThreadActivity::current();
  // Other threads, such as a logger's, never saw the work. Libraries keep files of their own.
  if (!watching || !path || is_a_device(path) || (activity.launches == 0 && !is_main_thread()) ||
      activity.is_in_library_call)
    return true;

  bool must_fail = false;
  with_engine(watching, [&](Engine& engine) {
    if ((!engine.results().has_open_work() && !is_stopping()) || is_in_signal_handler()) return;
    const NoCancel no_cancel;
    if (!is_stopping()) await_earlier_scans(engine);
    if (!engine.results().judge_finished_work(true) && !is_stopping()) return;
    must_fail = stop_before_file_change(engine);
    if (!must_fail && change == FileChange::replaces && has_stop_status()) keep_earlier_file(folder, path);
  });
  return !must_fail;
}

void note_opened_file(int descriptor, bool is_rewritten) {
  if (descriptor == STDERR_FILENO) note_standard_error_taken();
  if (!is_rewritten) return;
  with_engine(engine_that_stops(), [&](Engine& engine) { note_opened_for_writing(engine, descriptor); });
}

}  // namespace nanwatch
