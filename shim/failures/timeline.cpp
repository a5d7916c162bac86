#include "failures/timeline.h"

#include <algorithm>

namespace nanwatch {
namespace {

// More than a driver queues for one stream.
constexpr size_t kMaxEntries = 2048;
constexpr size_t kMaxStreams = 128;

}  // namespace

void Timeline::note_launch(const Stream& stream, const WorkSite& site) {
  last_launch_ = site;
  if (queues_.size() == kMaxStreams && !queues_.contains(stream)) {
    // Streams are destroyed without our knowing, so the one that has been idle longest makes room.
    const auto last_use = [](const auto& queue) {
      return queue.second.entries.empty() ? 0 : queue.second.entries.back().time;
    };
    const auto idlest = std::ranges::min_element(queues_, {}, last_use);
    last_unknown_ = std::max(last_unknown_, last_use(*idlest));
    queues_.erase(idlest);
  }
  Queue& queue = queues_[stream];
  if (queue.entries.size() == kMaxEntries) {
    queue.last_dropped = queue.entries.front().time;
    queue.entries.pop_front();
  }
  queue.entries.push_back({++now_, site});
}

void Timeline::note_finished(const Stream& stream, uint64_t time) {
  if (const auto queue = queues_.find(stream); queue != queues_.end()) finish(queue->second, time);
}

void Timeline::note_context_finished(const void* context, uint64_t time) {
  for (auto& [stream, queue] : queues_) {
    if (stream.context == context) finish(queue, time);
  }
  if (last_unknown_ <= time) last_unknown_ = 0;
}

std::vector<Timeline::Unfinished> Timeline::unfinished(const void* context) const {
  std::map<uint64_t, Unfinished> by_time;
  for (const auto& [stream, queue] : queues_) {
    if (queue.entries.empty() || (context && stream.context != context)) continue;
    Unfinished& open = by_time[queue.entries.front().time] = {stream, {}, queue.last_dropped > 0};
    for (const Entry& entry : queue.entries) open.launches.push_back(entry.site);
  }
  std::vector<Unfinished> streams;
  streams.reserve(by_time.size());
  for (auto& [time, open] : by_time) streams.push_back(std::move(open));
  return streams;
}

void Timeline::finish(Queue& queue, uint64_t time) {
  while (!queue.entries.empty() && queue.entries.front().time <= time) queue.entries.pop_front();
  if (queue.last_dropped <= time) queue.last_dropped = 0;
}

}  // namespace nanwatch
