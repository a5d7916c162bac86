#include "failures/failure_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "base/log.h"
#include "report/event_json.h"
#include "report/failure_story.h"
#include "report/words.h"
#include "stacks/source_lines.h"

namespace nanwatch {
namespace {

using Voice = FailurePolicy::Voice;

constexpr int kMaxFullReports = 8;
constexpr int kMaxBriefReports = 8;
constexpr uint64_t kMaxRecoveriesPrinted = 3;
constexpr size_t kMaxCandidates = 64;
constexpr size_t kMaxSeen = 4096;
constexpr size_t kFollowersShown = 3;
// A failure that the program outlived by this many steps did not bring it down.
constexpr uint64_t kStepsOutlived = 2;
// Nor did an exception that it outlived by more launches than cleaning up takes.
constexpr uint64_t kLaunchesOutlived = 100;

std::string with_line(const std::string& headline, const std::optional<Frame>& site) {
  return printable(site ? fmt::format("{}, at {}", headline, file_and_line(*site)) : headline);
}

std::string full_report_of(const FailureEvent& failure) {
  return fmt::format("nanwatch: {}\n\n{}{}", printable(with_rank(failure.headline)),
                     text_of(story_of(failure), source_line),
                     failure.advice.empty() ? "" : "\n" + failure.advice + "\n");
}

}  // namespace

bool FailureLog::is_new(std::string_view event, StackId stack, int64_t detail) {
  const auto state = state_.lock();
  if (state->seen.size() < kMaxSeen && state->seen.emplace(event, stack, detail).second) return true;
  ++state->unlisted;
  return false;
}

FailureLog::Id FailureLog::publish(FailureEvent failure, const FailurePolicy& policy) {
  // Wording it reads source files, so that is done before the lock is taken.
  std::string report = policy.voice == Voice::silent || failure.is_recovered ? "" : full_report_of(failure);
  const auto state = state_.lock();
  failure.id = ++state->last_id;
  events_.write(failure);
  if (failure.is_recovered) {
    if (++state->recoveries <= kMaxRecoveriesPrinted)
      warn("recovered by a retry: " + with_line(failure.headline, failure.site));
    return failure.id;
  }
  if (state->candidates.size() == kMaxCandidates) {
    state->candidates.erase(state->candidates.begin() + kMaxCandidates / 2);
    ++state->unlisted;
  }
  state->candidates.push_back({.event = {.id = failure.id,
                                         .cause = std::string(name_of(failure)),
                                         .headline = failure.headline,
                                         .step = failure.step,
                                         .site = failure.site},
                               .policy = policy,
                               .time = std::chrono::steady_clock::now(),
                               .unprinted = std::move(report)});
  print(*state, state->candidates.back());
  return failure.id;
}

void FailureLog::print(State& state, Candidate& candidate) {
  const Voice voice = candidate.policy.voice;
  if (voice == Voice::silent || voice == Voice::held) return;
  if (voice == Voice::full && ++state.full_reports <= kMaxFullReports)
    return print_report(std::exchange(candidate.unprinted, {}));
  if (++state.brief_reports <= kMaxBriefReports)
    warn(with_line(with_rank(candidate.event.headline), candidate.event.site));
  if (state.brief_reports == kMaxBriefReports)
    warn("further failures are not printed; --output-dir logs them");
}

void FailureLog::recover(Id id, uint64_t bytes) {
  const auto state = state_.lock();
  std::erase_if(state->candidates, [&](const Candidate& candidate) { return candidate.event.id == id; });
  events_.write(RecoveryEvent{id, bytes});
  if (++state->recoveries <= kMaxRecoveriesPrinted) warn("recovered: a retry got " + rounded_bytes(bytes));
}

bool FailureLog::has_recovered() const {
  return state_.lock()->recoveries > 0;
}

void FailureLog::print_held_report() {
  const auto state = state_.try_lock();
  if (state && !state->candidates.empty())
    print_report(std::exchange(state->candidates.back().unprinted, {}));
}

std::string FailureLog::first_cause(int exit_status, const Summary& summary) {
  const auto state = state_.lock();
  std::vector<Candidate>& candidates = state->candidates;
  const auto is_recent = [&](const Candidate& candidate) {
    return candidate.event.step + kStepsOutlived > summary.steps;
  };
  std::erase_if(candidates, [&](const Candidate& candidate) {
    const std::optional<uint64_t>& launches = candidate.policy.launches;
    const bool was_handled =
        launches && (!is_recent(candidate) || *launches + kLaunchesOutlived < summary.coverage.launches);
    return was_handled || (exit_status == 0 && candidate.policy.needs_bad_exit);
  });
  const std::string ending =
      with_rank(fmt::format("nanwatch: the process ended with status {}", exit_status));
  const std::string memory =
      fmt::format("peak {} on the host, {} on the GPU", rounded_bytes(summary.peak_host_bytes),
                  rounded_bytes(summary.peak_device_bytes));
  if (candidates.empty())
    return exit_status == 0 ? "" : fmt::format("{}, and no failure was seen; {}\n", ending, memory);

  auto first = std::ranges::find_if(candidates, is_recent);
  if (first == candidates.end()) first = candidates.begin();
  const std::chrono::duration<double> age = std::chrono::steady_clock::now() - first->time;
  FirstCauseEvent& event = first->event;
  event.status = exit_status;
  events_.write(event);

  Story story;
  story.section("first", event.headline);
  if (event.site) story.code(*event.site);
  story.detail("when", fmt::format("in step {}, {:.1f} s before the end", event.step, age.count()));
  const std::span followers(first + 1, candidates.end());
  const size_t shown = std::min(kFollowersShown, followers.size());
  std::string_view title = "then";
  for (const Candidate& follower : followers.first(shown))
    story.section(std::exchange(title, ""), with_line(follower.event.headline, follower.event.site));
  if (const uint64_t more = followers.size() - shown + state->unlisted; more > 0)
    story.section(title, count_of(more, "more failure"));
  if (const auto outlived = first - candidates.begin(); outlived > 0)
    story.section("before", count_of(outlived, "failure") + " that the program outlived");
  story.section("memory", memory);
  return fmt::format("{}{}. The first thing that went wrong:\n{}", first->unprinted, ending,
                     text_of(story, source_line));
}

}  // namespace nanwatch
