// What each CUDA graph holds. Scans are captured with the work, but a replay raises no operator events and
// passes no launch hook. So what lineage needs is recorded at capture, and entered again for a replay.
// Not thread-safe.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <thread>
#include <unordered_map>
#include <variant>
#include <vector>

#include "device/context.h"
#include "lineage/ledger.h"

namespace nanwatch {

class LazyGraph;
struct Recording;
struct WorkDescription;

// Nothing for a view that was not scanned.
using OptionalTickets = std::vector<std::optional<Ticket>>;
using GraphTickets = std::vector<std::pair<std::shared_ptr<Context>, Ticket>>;

// What a graph, or an executable made from it, holds.
struct GraphContents {
  std::vector<std::shared_ptr<Recording>> recordings;
  uint64_t unscanned_kernels = 0;   // added node by node
  bool is_edited = false;           // a node's arguments changed, so its scan may look at the wrong memory
  bool are_scans_replaced = false;  // so those of its recordings may not run at all
  bool is_executable = false;
  std::string_view why_unchecked;  // if more is known than the above

  void add(const GraphContents& other);
  bool has_gaps() const { return is_edited || unscanned_kernels > 0 || recordings.empty(); }
};

// One stream capture.
struct Recording {
  struct Scanned {
    std::shared_ptr<Context> context;
    Work work;  // with no versions
    OptionalTickets input_tickets;
    OptionalTickets output_tickets;
    bool is_thinned = false;    // an output with no ticket only has rows moved into it
    bool is_at_escape = false;  // its inputs are scanned between the samples of --every too
  };
  struct Unchecked {
    WorkSite site;
    std::string_view why;
    uint32_t launches = 0;
  };
  struct InnerGraph {
    GraphContents contents;
    WorkSite site;
  };
  using LedgerChange = std::function<void(Ledger&)>;
  // An input that no node writes before it is read, such as a weight. It has no scan in the graph, and is
  // scanned ahead of a launch if it has changed.
  struct Import {
    Input input;
    WorkSite reader;
  };
  // An output that a look back may find as it was written.
  struct Standing {
    VersionRef version;
    Ticket ticket = 0;
    CUstream stream = nullptr;
  };
  // A ticket with no scan, by which those of its context are switched.
  struct Head {
    std::shared_ptr<Context> context;
    Ticket ticket = 0;
    GraphMode mode = GraphMode::publish;
    Timeline::Stream set_on;
  };
  using Entry = std::variant<Scanned, Unchecked, InnerGraph, LedgerChange>;

  explicit Recording(const Ledger& current) : ledger(current.copy_for_capture()) {}

  std::optional<Ticket> head_in(const Context& context) const {
    return head && head->context.get() == &context ? std::optional(head->ticket) : std::nullopt;
  }

  void note_new_block(Range range);
  bool is_former_tenant(const Piece& piece) const;

  // Decides which inputs to scan, until the capture ends.
  std::optional<Ledger> ledger;
  // What that had where a block has since been allocated. A replay writes it, but it is no tensor's any more.
  IntervalMap<VersionRef> former_tenants;
  // A replay that is still running holds them too.
  std::shared_ptr<std::vector<Entry>> entries = std::make_shared<std::vector<Entry>>();
  std::vector<std::shared_ptr<Recording>> inner;  // those of its InnerGraph entries
  std::vector<Import> imports;
  GraphTickets tickets;
  std::optional<Head> head;
  bool has_missing_scans = false;  // a launch of ours was not captured

  // For LazyGraph.
  std::shared_ptr<LazyGraph> lazy;  // null if each replay has to be entered
  bool must_be_entered = false;
  std::vector<std::pair<Range, LedgerChange>> changes_to_known_bytes;
  std::vector<Standing> standing;  // these two only under --every
  std::vector<Ticket> places;      // of its gated scans, in its head's context
  bool has_training_result = false;

  std::weak_ptr<WorkDescription> last_described;
  std::vector<CUstream> streams;  // that have taken part
  uint64_t launches = 0;
  uint64_t steps_ended = 0;
  // For a graph of our own, which has no placeholders.
  std::optional<std::thread::id> builder;
  uint64_t branch = 0;  // work in different ones may run at the same time
};

class GraphTable {
 public:
  std::shared_ptr<Recording> recording_for(uint64_t capture_id, CUstream stream, const Ledger& ledger);
  // Any capture that is under way, or null. A graph of our own counts only on the thread that builds it.
  Recording* open_recording();
  // Tells each capture that is under way.
  void note_new_block(Range range);
  std::shared_ptr<Recording> find_capture(uint64_t capture_id) const;
  // `graph` is null if the capture failed.
  void end_capture(uint64_t capture_id, CUgraph graph);
  // For a capture that has been invalidated, which no longer tells its id.
  void end_failed_capture(CUstream stream);

  // Of a CUgraph or a CUgraphExec.
  GraphContents& contents_of(const void* handle) { return contents_[handle]; }
  // Also closes the tickets of recordings that nothing holds any more.
  void forget(const void* handle);
  bool has_recordings() const { return !recordings_.empty(); }
  size_t places() const;
  // Executables are left as they are.
  void mark_graphs_edited();

 private:
  std::vector<std::shared_ptr<Recording>> recordings_;  // all that still hold tickets
  std::map<uint64_t, std::shared_ptr<Recording>> captures_;
  std::unordered_map<const void*, GraphContents> contents_;
};

}  // namespace nanwatch
