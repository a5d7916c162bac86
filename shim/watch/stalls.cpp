#include "watch/stalls.h"

#include "failures/unfinished.h"
#include "watch/results.h"
#include "watch/session.h"

namespace nanwatch {
namespace {

// Use is steady after this many launches, or this many rounds of launching and then waiting or stepping.
constexpr uint64_t kSteadyLaunches = 100;
constexpr uint64_t kSteadyRounds = 3;
// A job that saves a checkpoint slowly would otherwise be told so every time.
constexpr int kMaxReports = 3;

}  // namespace

void StallWatch::look(Session& session) {
  if (session.config.stall_seconds == 0 || reports_ == kMaxReports) return;
  std::unique_lock lock(session.mutex);
  const uint64_t launches = session.coverage.launches + session.passed_launches;
  const uint64_t rounds = std::max(session.rounds, session.step());
  const uint64_t progress = launches + session.uploads.count() + session.judge.delivered();
  if (std::exchange(progress_, progress) != progress) last_progress_ = Clock::now();
  const auto idle = std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - last_progress_);
  const bool was_steady =
      launches >= launches_before_ + kSteadyLaunches || rounds >= rounds_before_ + kSteadyRounds;
  if (static_cast<uint64_t>(idle.count()) < session.config.stall_seconds || !was_steady) return;

  launches_before_ = launches;
  rounds_before_ = rounds;
  session.timeline.note_unknown_launches(session.passed_launches);
  Stall stall{Stall::Kind::nothing_issued,    session.config.stall_seconds,         session.step(),
              session.timeline.last_launch(), session.timeline.unfinished(nullptr), session.uploads.latest(),
              session.uploads.odd()};
  if (!stall.streams.empty() || session.timeline.has_unknown_launches()) stall.kind = Stall::Kind::unknown;
  if (awaits_results(session)) stall.kind = Stall::Kind::nothing_finished;
  if (std::ranges::any_of(session.contexts, [](const auto& entry) { return entry.second->has_faulted; }))
    return;
  lock.unlock();

  stall.threads = python_threads();
  if (stall.kind != Stall::Kind::nothing_finished && !stall.threads.empty() &&
      is_waiting_for_user(stall.threads.front()))
    return;
  ++reports_;
  report_stall(session.failures, stall);
}

}  // namespace nanwatch
