// CUDA graphs. Scans are captured with the work. A replay raises no operator events and passes no launch
// hook, so what lineage needs is recorded at capture and entered again for each replay.
// The session's mutex guards all of it.
#pragma once

#include <cuda.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "lineage/ledger.h"
#include "watch/queue.h"

namespace nanwatch {

// The tickets of the scans that a replay has been told to expect.
using ExpectedScans = std::vector<std::pair<std::shared_ptr<Context>, Ticket>>;

struct Recording {
  using Action = std::function<void(Session&, ExpectedScans&)>;

  explicit Recording(const Ledger& programs);

  // Decides which inputs to scan, until the capture ends. It trusts nothing from before the capture, since
  // that may have changed by the time of a replay.
  std::optional<Ledger> ledger;
  std::vector<Action> actions;
  ExpectedScans tickets;
  std::vector<CUstream> streams;  // that have taken part
  uint64_t launches = 0;
  uint64_t steps_ended = 0;
};

// What a graph, or an executable made from it, holds.
struct GraphContents {
  std::vector<std::shared_ptr<Recording>> recordings;
  uint64_t unscanned_kernels = 0;  // added node by node
  bool is_edited = false;          // a node's arguments changed, so its scan may look at the wrong memory
  bool is_executable = false;

  void add(const GraphContents& other);
};

class Graphs {
 public:
  std::shared_ptr<Recording> recording_for(uint64_t capture_id, CUstream stream, const Ledger& ledger);
  // Any capture that is under way.
  Recording* open_recording() { return captures_.empty() ? nullptr : captures_.rbegin()->second.get(); }
  // `graph` is null if the capture failed.
  void end_capture(uint64_t capture_id, CUgraph graph);
  // A capture that has been invalidated no longer tells its id.
  void end_failed_capture(CUstream stream);

  // Of a CUgraph or a CUgraphExec.
  GraphContents& contents_of(const void* handle) { return contents_[handle]; }
  void forget(const void* handle);
  bool has_recordings() const { return !recordings_.empty(); }
  // The graphs whose scans are still trusted.
  std::vector<CUgraph> unedited_graphs() const;

 private:
  std::vector<std::shared_ptr<Recording>> recordings_;  // all that still hold tickets
  std::map<uint64_t, std::shared_ptr<Recording>> captures_;
  std::unordered_map<const void*, GraphContents> contents_;
};

// Enters a launch of the executable, just before it is made.
ExpectedScans replay(Session& session, const GraphContents& contents, const WorkSite& site);

}  // namespace nanwatch
