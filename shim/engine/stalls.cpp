#include "engine/stalls.h"

#include <algorithm>

#include "engine/internal/tracker.h"
#include "failures/unfinished.h"

namespace nanwatch {
namespace {

// Use is steady after this many launches, or this many rounds of launching and then waiting or stepping.
constexpr uint64_t kSteadyLaunches = 100;
constexpr uint64_t kSteadyRounds = 3;
// A job that saves a checkpoint slowly would otherwise be told so every time.
constexpr int kMaxReports = 3;

}  // namespace

void StallWatch::poll() {
  if (tracker_.config().stall_seconds == 0 || reports_ == kMaxReports) return;
  std::optional<Stall> stall = find_stall();
  if (!stall) return;
  stall->threads = python_threads();
  if (stall->kind != Stall::Kind::nothing_finished && !stall->threads.empty() &&
      is_waiting_for_user(stall->threads.front()))
    return;
  ++reports_;
  report_stall(log_, *stall);
}

std::optional<Stall> StallWatch::find_stall() {
  const uint64_t patience = tracker_.config().stall_seconds;
  const uint64_t step = tracker_.steps().current();
  const auto tables = tracker_.lock();
  const uint64_t launches = tracker_.launches(*tables);
  const uint64_t rounds = std::max(tables->timeline.rounds(), step);
  const uint64_t progress = launches + tables->uploads.count() + tables->judge.delivered();
  if (std::exchange(progress_, progress) != progress) last_progress_ = Clock::now();
  const auto idle = std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - last_progress_);
  const bool was_steady =
      launches >= launches_before_ + kSteadyLaunches || rounds >= rounds_before_ + kSteadyRounds;
  if (static_cast<uint64_t>(idle.count()) < patience || !was_steady) return std::nullopt;
  launches_before_ = launches;
  rounds_before_ = rounds;
  if (std::ranges::any_of(tables->contexts, [](const auto& entry) { return entry.second->has_faulted(); }))
    return std::nullopt;

  const Timeline& timeline = tracker_.timeline(*tables);
  Stall stall{Stall::Kind::nothing_issued,
              patience,
              step,
              timeline.last_launch(),
              timeline.unfinished(nullptr),
              tables->uploads.latest(),
              tables->uploads.odd()};
  if (!stall.streams.empty() || timeline.has_unknown_launches()) stall.kind = Stall::Kind::unknown;
  if (tables->awaits_results()) stall.kind = Stall::Kind::nothing_finished;
  return stall;
}

}  // namespace nanwatch
