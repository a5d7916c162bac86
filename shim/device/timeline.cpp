#include "device/timeline.h"

#include <algorithm>

namespace nanwatch {
namespace {

// More than a driver queues for one stream.
constexpr size_t kMaxEntries = 2048;
constexpr size_t kMaxStreams = 128;

}  // namespace

void Timeline::note_launch(const Stream& stream, const WorkSite& site) {
  last_launch_ = site;
  if (backlogs_.size() == kMaxStreams && !backlogs_.contains(stream)) {
    // Streams are destroyed without our knowing, so the one that has been idle longest makes room.
    const auto last_use = [](const auto& backlog) {
      return backlog.second.entries.empty() ? 0 : backlog.second.entries.back().time;
    };
    const auto idlest = std::ranges::min_element(backlogs_, {}, last_use);
    last_unknown_ = std::max(last_unknown_, last_use(*idlest));
    backlogs_.erase(idlest);
  }
  Backlog& backlog = backlogs_[stream];
  if (backlog.entries.size() == kMaxEntries) {
    backlog.last_dropped = backlog.entries.front().time;
    backlog.entries.pop_front();
  }
  backlog.entries.push_back({++now_, site});
}

void Timeline::note_finished(const Stream& stream, uint64_t time) {
  if (const auto backlog = backlogs_.find(stream); backlog != backlogs_.end()) finish(backlog->second, time);
}

void Timeline::note_context_finished(const void* context, uint64_t time) {
  for (auto& [stream, backlog] : backlogs_) {
    if (stream.context == context) finish(backlog, time);
  }
  if (last_unknown_ <= time) last_unknown_ = 0;
}

std::vector<Timeline::Unfinished> Timeline::unfinished(const void* context) const {
  std::map<uint64_t, Unfinished> by_time;
  for (const auto& [stream, backlog] : backlogs_) {
    if (backlog.entries.empty() || (context && stream.context != context)) continue;
    Unfinished& open = by_time[backlog.entries.front().time] = {stream, {}, backlog.last_dropped > 0};
    for (const Entry& entry : backlog.entries) open.launches.push_back(entry.site);
  }
  std::vector<Unfinished> streams;
  streams.reserve(by_time.size());
  for (auto& [time, open] : by_time) streams.push_back(std::move(open));
  return streams;
}

void Timeline::finish(Backlog& backlog, uint64_t time) {
  while (!backlog.entries.empty() && backlog.entries.front().time <= time) backlog.entries.pop_front();
  if (backlog.last_dropped <= time) backlog.last_dropped = 0;
}

}  // namespace nanwatch
