// The launches on each stream that are not yet known to have finished. Not thread-safe.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "lineage/work_site.h"

namespace nanwatch {

class Timeline {
 public:
  struct Stream {
    const void* context = nullptr;
    uint64_t handle = 0;
    uint64_t thread = 0;  // whose own default stream it is
    auto operator<=>(const Stream&) const = default;
  };

  struct Unfinished {
    Stream stream;
    std::vector<WorkSite> launches;  // earliest first
    bool has_unknown = false;        // and others, which were not recorded
  };

  // Grows with each launch.
  uint64_t now() const { return now_; }
  const std::optional<WorkSite>& last_launch() const { return last_launch_; }

  void note_launch(const Stream& stream, const WorkSite& site);
  // A launch on a stream that is not known.
  void note_unknown_launch() { last_unknown_ = ++now_; }
  // Notes one if `total`, a running count of launches outside the step window, has grown.
  void note_unknown_launches(uint64_t total) {
    if (std::exchange(unknown_total_, total) != total) note_unknown_launch();
  }
  // The program has waited for what it had launched by then. A round is some launches and then a wait.
  void note_wait(uint64_t time) { rounds_ += std::exchange(last_wait_, time) != time; }
  uint64_t rounds() const { return rounds_; }
  // All that had been launched at that time has finished.
  void note_finished(const Stream& stream, uint64_t time);
  void note_context_finished(const void* context, uint64_t time);

  // Of one context, or of all if it is null. The stream with the earliest launch comes first.
  std::vector<Unfinished> unfinished(const void* context) const;
  bool has_unknown_launches() const { return last_unknown_ > 0; }

 private:
  struct Entry {
    uint64_t time = 0;
    WorkSite site;
  };
  struct Backlog {
    std::deque<Entry> entries;
    uint64_t last_dropped = 0;
  };

  static void finish(Backlog& backlog, uint64_t time);

  std::map<Stream, Backlog> backlogs_;
  std::optional<WorkSite> last_launch_;
  uint64_t now_ = 0;
  uint64_t last_unknown_ = 0;
  uint64_t unknown_total_ = 0;
  uint64_t last_wait_ = 0;
  uint64_t rounds_ = 0;
};

}  // namespace nanwatch
