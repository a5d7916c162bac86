#include "lineage/scheduler.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/prefetch.h"

namespace nanwatch {
namespace {

// These bound the memory that spent work holds on to.
constexpr size_t kMaxSpent = 1024;
constexpr size_t kMaxTensorsOfSpent = 12;

constexpr auto kIsYounger = [](const WorkRef& a, const WorkRef& b) { return a->sequence > b->sequence; };

bool is_training_result(const Work& work) {
  return work.kind == Work::Kind::loss || work.kind == Work::Kind::state;
}

// Spent work has left the processor's cache. Each call follows the pointers of the next three one step
// further.
void prefetch_next(const std::vector<WorkRef>& spent) {
  if (spent.size() < 3) return;
  const auto next = spent.rbegin();
  for (const Input& input : next[0]->inputs) prefetch(input.version.get());
  for (const Output& output : next[0]->outputs) prefetch(output.version.get());
  for (const Input& input : next[1]->inputs) prefetch(&input);
  for (const Output& output : next[1]->outputs) prefetch(&output);
  prefetch(next[2].get());
}

}  // namespace

void note_lost(const Work& work, Version& version) {
  // No epoch is 0, so its next reader scans it again.
  version.epoch = 0;
  version.is_inferred = false;
  version.ceiling = version.span_ceiling = {};
  if (work.kind != Work::Kind::input_scan && !version.is_unsampled)
    version.arrival = std::make_shared<Arrival>(Arrival{Cause::unknown, work.site});
}

void Scheduler::submit(const WorkRef& work) {
  work->sequence = ++submitted_;
  work->blockers = work->outputs.size() + 1;
  for (const Input& input : work->inputs) wait_for(work, *input.version);
  for (const Output& output : work->outputs) {
    output.version->writer = work->sequence;
    for (const Piece& piece : output.beneath) {
      // An output may lie over an earlier one of the same work, which is judged first.
      if (piece.version->writer != work->sequence) wait_for(work, *piece.version);
      for (const VersionRef& probe : piece.version->probes) wait_for(work, *probe);
    }
  }
  keep_order_of_escapes(work);
  unblock(work);
}

void Scheduler::deliver(const WorkRef& work, int output_number, const std::optional<Stats>& stats) {
  Version& version = *work->outputs[output_number].version;
  version.stats = stats;
  ++delivered_;
  if (!stats) note_lost(*work, version);
  unblock(work);
}

void Scheduler::deliver_inferred(const WorkRef& work, int output_number) {
  work->outputs[output_number].version->is_inferred = true;
  ++delivered_;
  unblock(work);
}

WorkRef Scheduler::take_ready() {
  if (ready_.empty()) return nullptr;
  std::ranges::pop_heap(ready_, kIsYounger);
  WorkRef work = std::move(ready_.back());
  ready_.pop_back();
  return work;
}

void Scheduler::settle(WorkRef work) {
  for (const Output& output : work->outputs) {
    Version& version = *output.version;
    version.settled = true;
    if (version.first_waiting) unblock(std::exchange(version.first_waiting, nullptr));
    for (const WorkRef& waiting : std::exchange(version.also_waiting, {})) unblock(waiting);
  }
  if (is_training_result(*work)) release_followers(*work);
  const bool is_small = work->inputs.capacity() + work->outputs.capacity() <= kMaxTensorsOfSpent &&
                        !work->input_copies && !work->deferred;
  if (is_small && spent_.size() < kMaxSpent) spent_.push_back(std::move(work));
}

WorkRef Scheduler::take_spent() {
  if (spent_.empty()) return nullptr;
  WorkRef work = std::move(spent_.back());
  spent_.pop_back();
  prefetch_next(spent_);
  return work;
}

// A compiler may compute the loss after the new weights, and both after another result. Which escape a report
// names must not depend on whether results were collected in between.
void Scheduler::keep_order_of_escapes(const WorkRef& work) {
  if (!work->is_point_of_escape()) return;
  const auto latest_first = std::views::reverse(leaders_);
  const auto leader = std::ranges::find(latest_first, work->site.device, &Leader::device);
  if (leader != latest_first.end()) {
    leader->followers.push_back(work);
    ++work->blockers;
  }
  if (is_training_result(*work)) leaders_.push_back({work->sequence, work->site.device});
}

void Scheduler::release_followers(const Work& work) {
  const auto leader = std::ranges::find(leaders_, work.sequence, &Leader::sequence);
  if (leader == leaders_.end()) return;
  for (const WorkRef& follower : leader->followers) unblock(follower);
  leaders_.erase(leader);
}

void Scheduler::wait_for(const WorkRef& work, Version& version) {
  if (version.settled) return;
  if (version.first_waiting) {
    version.also_waiting.push_back(work);
  } else {
    version.first_waiting = work;
  }
  ++work->blockers;
}

void Scheduler::unblock(const WorkRef& work) {
  if (--work->blockers > 0) return;
  ready_.push_back(work);
  std::ranges::push_heap(ready_, kIsYounger);
}

}  // namespace nanwatch
