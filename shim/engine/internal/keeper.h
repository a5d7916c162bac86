// Keeps launches and their memory for a replay. Under --explain it copies what a launch may overwrite, waits
// for the work, and copies the rest if a value was born there. Otherwise it only notes each launch.
// Thread-safe.
#pragma once

#include <deque>
#include <functional>

#include "base/guarded.h"
#include "engine/internal/kept_work.h"
#include "engine/stream_ref.h"
#include "lineage/work.h"

namespace nanwatch {

class Tracker;

class Keeper {
 public:
  explicit Keeper(Tracker& tracker) : tracker_(tracker) {}

  // Just before a launch of the work's. It reuses `spent`, if there is one.
  static void note(const StreamRef& stream, Work& work, LaunchRecord launch,
                   std::shared_ptr<KeptWork> spent = {});
  // In place of note(), under --explain.
  void keep(const StreamRef& stream, Work& work, LaunchRecord launch, KnownAccesses accesses);
  // Once work that was kept has been handed to the judge. Without this, it is settled by abandon().
  void finish(const StreamRef& stream, const Work& work);
  static void abandon(const Work& work);

  // For a launch of a graph: gives its captured work a KeptWork of its own. Returns whether that is pending.
  static bool renew(Work& work);
  // Makes that launch with `enqueue`, and finishes all of that work.
  bool launch_graph(const StreamRef& stream, std::span<const WorkRef> works,
                    const std::function<bool()>& enqueue);

  // For a launch that was only noted. Null unless its inputs still hold what their scans saw, and empty if it
  // has no PTX.
  std::shared_ptr<const KeptContents> copy_if_intact(const Birth& birth);

 private:
  using Held = std::deque<std::pair<std::weak_ptr<KeptWork>, std::shared_ptr<const KeptContents>>>;

  std::vector<BirthRef> births_in(const Work& work);
  bool wait_for(const StreamRef& stream);
  KeptContents complete(const KeptWork& kept, std::vector<KeptLaunch> launches, CUstream stream,
                        const Work& work, const Birth& birth, uint64_t most_bytes);
  void hold(const std::shared_ptr<KeptWork>& kept, KeptContents contents);

  Tracker& tracker_;
  std::atomic<uint64_t> copy_nodes_ = 0;
  std::atomic<bool> is_in_graph_ = false;
  Guarded<Held> held_;
};

}  // namespace nanwatch
