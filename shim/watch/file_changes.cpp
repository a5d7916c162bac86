#include "watch/file_changes.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "base/log.h"
#include "base/signals.h"
#include "base/standard_error.h"
#include "stacks/python_calls.h"
#include "watch/open_files.h"
#include "watch/operation.h"
#include "watch/results.h"
#include "watch/session.h"
#include "watch/stop.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// A kernel can be waiting for this very file, as in a rendezvous between ranks.
constexpr auto kPatience = 3s;

// Null where a stop cannot happen. A child of vfork() shares our memory, and must leave it alone.
Session* session_that_stops() {
  Session* const session = Guard::is_inside() ? nullptr : Session::if_started();
  return session && session->config.mode == DebugMode::check_and_abort && session->process == getpid()
             ? session
             : nullptr;
}

bool is_a_device(std::string_view path) {
  return path.starts_with("/proc/") || path.starts_with("/sys/") ||
         (path.starts_with("/dev/") && !path.starts_with("/dev/shm/"));
}

bool has_work_to_judge(Session& session) {
  const std::lock_guard lock(session.mutex);
  return awaits_results(session) || !session.batch.is_empty() || session.judge.wants_stop() || is_stopping();
}

// Only for the scans that are in flight now, since other threads may go on launching.
void await_earlier_scans(Session& session) {
  static std::atomic<uint64_t> stuck_until = 0;
  session.batch.flush(session);
  const auto until = [](uint64_t time) {
    return [time](const PendingScans::Scan& scan) { return scan.time <= time; };
  };
  // Scans that once kept us waiting are not waited for again.
  if (stuck_until != 0 && !await_scans(session, until(stuck_until), 0ms)) return;
  const uint64_t now = time_now(session);
  stuck_until = await_scans(session, until(now), kPatience) ? 0 : now;
}

// Clean-up code often saves the model, which by now may be NaN. It runs, but the earlier file is kept.
void keep_earlier_file(Session& session, int folder, const char* name) {
  static auto* const seen = new std::set<fs::path>;
  std::error_code error;
  const fs::path base = folder == AT_FDCWD ? "." : fmt::format("/proc/self/fd/{}", folder);
  const fs::path path = fs::weakly_canonical(fs::absolute(base / name, error), error);
  const std::lock_guard only_one(session.reporting);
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
  Session* const watching = session_that_stops();
  const ThreadActivity& activity = ThreadActivity::current();
  // Other threads, such as a logger's, never saw the work. Libraries keep files of their own.
  if (!watching || !path || is_a_device(path) || (activity.launches == 0 && !is_main_thread()) ||
      activity.library_call)
    return true;

  bool must_fail = false;
  with_session(watching, [&](Session& session) {
    if (!has_work_to_judge(session) || is_in_signal_handler()) return;
    const NoCancel no_cancel;
    if (!is_stopping()) await_earlier_scans(session);
    if (!judge_finished_work(session) && !is_stopping()) return;
    must_fail = stop_before_file_change(session);
    if (!must_fail && change == FileChange::replaces && has_stop_status())
      keep_earlier_file(session, folder, path);
  });
  return !must_fail;
}

void note_opened_file(int descriptor, bool is_rewritten) {
  if (descriptor == STDERR_FILENO) note_standard_error_taken();
  if (!is_rewritten) return;
  with_session(session_that_stops(), [&](Session& session) { note_opened_for_writing(session, descriptor); });
}

}  // namespace nanwatch
