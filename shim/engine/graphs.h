// Follows what a capture recorded from graph to graph to executable, and enters it at each launch.
// A `handle` is a CUgraph or a CUgraphExec.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "engine/stream_ref.h"
#include "scan/scanner.h"

namespace nanwatch {

class Keeper;
class Launches;
class Tracker;
struct GraphContents;

class Graphs {
 public:
  Graphs(Tracker& tracker, Keeper& keeper, Launches& launches)
      : tracker_(tracker), keeper_(keeper), launches_(launches) {}

  // Call before the capture begins, so that no other thread starts a batch in between.
  void note_capture_begun();
  // It has ended, or failed to begin.
  void note_capture_ended();
  // Keeps what a capture recorded. `graph` is null if it failed.
  void keep_capture(uint64_t capture_id, CUgraph graph);
  // For one whose id can no longer be had.
  void drop_capture(CUstream stream);

  void note_clone(CUgraph clone, CUgraph original);
  // An executable has been made from a graph, or updated from one.
  void note_executable(CUgraphExec executable, CUgraph graph);
  void note_child(CUgraph graph, CUgraph child);
  // A kernel that is added as a node has no scan.
  void note_kernel_node(CUgraph graph);
  // Its scans may now look at the wrong memory, so they are no longer trusted.
  void note_edit(const void* handle);
  void note_edit_of_any_graph();
  // An edit has put other nodes in the places of its scans.
  void note_scans_replaced(CUgraphExec executable);
  // Keeps the tickets of a graph's scans from being given out again, while they may run in another.
  std::shared_ptr<const void> hold_scans_of(CUgraph graph);
  // Gives the reason for what goes unchecked when it is launched. `why` is a literal, or empty.
  void explain_gaps(CUgraphExec executable, std::string_view why);
  void forget(const void* handle);

  // For graphs of our own, which are built on a GraphStream.

  // The work that follows may run at the same time as that of other branches.
  void enter_branch(const StreamRef& stream, uint64_t branch);
  // Adds a kernel that does nothing, in the context of `stream`.
  void hold_place(const StreamRef& stream, CUstream graph_stream);
  // note_executable() for one that is launched in place of `original`, and so ends the same steps.
  void note_twin(CUgraphExec twin, CUgraph graph, CUgraphExec original);

  bool may_hold_scans() const;
  bool is_scan_kernel(CUfunction function) const;

  // `enqueue` makes the launch, and returns whether it succeeded. If the launch `is_past`, its results may be
  // in already, so it counts as unchecked.
  void launch(CUgraphExec executable, const StreamRef& stream, const WorkSite& site, bool is_past,
              const std::function<bool()>& enqueue);

 private:
  void launch_lazily(Recording& recording, const StreamRef& stream, const WorkSite& site, GraphMode mode,
                     const std::function<bool()>& enqueue);
  void enter_and_launch(const GraphContents& contents, const StreamRef& stream, const WorkSite& site,
                        const std::function<bool()>& enqueue);
  bool set_mode(Recording& recording, const StreamRef& stream, GraphMode mode);
  void note_launched(const StreamRef& stream, const WorkSite& site);
  void copy_contents(const void* to, CUgraph from, bool is_executable);

  Tracker& tracker_;
  Keeper& keeper_;
  Launches& launches_;
};

}  // namespace nanwatch
