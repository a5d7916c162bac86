// The tables that must change together, such as "this memory is mapped" and "a scan of it is open". They can
// be reached only through Tracker::lock(), so whoever has a reference to them holds the lock.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <span>

#include "device/graph_table.h"
#include "device/scan_batch.h"
#include "engine/internal/scan_queue.h"
#include "engine/internal/steps.h"
#include "engine/internal/thinning.h"
#include "engine/internal/trail.h"
#include "engine/stream_ref.h"
#include "failures/uploads.h"
#include "lineage/judge.h"

namespace nanwatch {

struct Tables final : ScanQueue {
  Tables(const Config& config, Steps& steps, ScanBatch& batch)
      : steps(steps), batch(batch), thinning(config), judge(config, coverage) {}

  // The ledger that describes a stream's memory: a capture has one of its own.
  Ledger& ledger_of(const StreamRef& stream) { return stream.capture() ? *stream.capture()->ledger : ledger; }
  // If the stream is capturing, the change is made again at each replay.
  void change_ledger(const StreamRef& stream, const Recording::LedgerChange& change);
  // For a change to nothing but the known bytes in a range.
  void change_known_bytes(const StreamRef& stream, Range range, const Recording::LedgerChange& change);
  // If the stream is capturing, it is counted at each replay instead.
  void count_gap(const StreamRef& stream, const WorkSite& site, std::string_view why, uint32_t launches);

  std::optional<Ticket> open_scan(const StreamRef& stream, const View& view, bool is_speculative,
                                  ScanList& list, uint32_t slice_length = 0) override;
  // The same for an output that has its version, whose ceiling then rests on this scan.
  std::optional<Ticket> open_scan_of(const StreamRef& stream, const Work& work, int output_number,
                                     bool is_speculative, ScanList& list);
  // In place of that, for an output with this ceiling. It opens no ticket if the ceiling is certain.
  std::optional<Ticket> thin(const StreamRef& stream, const Output& output, Ceiling ceiling,
                             bool is_speculative, ScanList& list, uint32_t slice_length = 0);
  // Gives each output of work that has been enqueued a new version.
  static void write_outputs(Ledger& ledger, Work& work);
  void submit(Context& context, const WorkRef& work, std::span<const std::optional<Ticket>> tickets) override;

  void end_step();

  // Judges what new results allow. Returns whether there were any. For `thorough`, see Scanner::poll().
  bool collect_results(bool thorough);
  // Whether any scan that has been launched has yet to report.
  bool awaits_results();

  template <class Visitor>
  void for_each_pending(Visitor visit) {
    for (const auto& [handle, context] : contexts) {
      if (PendingScans* const pending = context->pending()) visit(*pending);
    }
  }

  Steps& steps;
  ScanBatch& batch;
  const Thinning thinning;
  Allocations allocations;
  Ledger ledger;
  Ledger host_ledger;
  Coverage coverage;
  Judge judge;
  StepTrail trail{*this, allocations, ledger, judge, steps};
  GraphTable graphs;
  Timeline timeline;
  Uploads uploads;
  std::deque<Range> pending_downloads;  // the pinned memory that the last few downloads or kernels wrote
  std::map<Timeline::Stream, uint64_t>
      host_functions;                    // when each stream got its last, if that may be still to run
  std::vector<VersionRef> host_visible;  // non-finite results in managed memory that the host may have read
  std::vector<WorkRef> kept_in_graph;    // of the graph that is being entered, under --explain
  std::vector<Range> copied_in_graph;    // by the one that is running, which a free must wait for
  std::map<CUcontext, std::shared_ptr<Context>> contexts;
};

}  // namespace nanwatch
