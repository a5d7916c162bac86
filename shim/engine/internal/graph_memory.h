// The memory that a graph reads and writes, kept in step with the program's ledger at a cost that follows
// what has changed between its launches, and not its size. Not thread-safe.
//
// Where a replay leaves a result, the ledger holds a stand-in for that result of the latest replay. So a
// launch has to put back only those that other work has replaced, and to look up only the inputs that it has
// written.
#pragma once

#include <map>

#include "engine/internal/tables.h"

namespace nanwatch {

class GraphMemory {
 public:
  // A range that the graph has written by its end.
  struct Result {
    Range range;
    Version blueprint;
  };
  // What the ledger had at a launch, in a range that the graph reads before it writes it.
  struct Seed {
    size_t number = 0;
    std::vector<Piece> placements;
    VersionRef import;  // if the range is that of an import, and no replay's result describes it
  };

  // Call before the capture ends.
  GraphMemory(const Recording& recording, const std::shared_ptr<ReplayedVersions>& replayed);

  const std::shared_ptr<const std::vector<Result>>& results() const { return results_; }

  // Before a launch: the seeds that have changed since the last. It opens the scans of imports that need one.
  std::vector<Seed> take_seeds(Tables& tables, const StreamRef& stream, ScanList& scans);
  // Then, for the launch itself.
  void place_results(Ledger& ledger);
  // The next launch looks at every seed again, and scans what replays have left unchecked.
  void distrust() { is_distrusted_ = true; }

 private:
  // Ranges that may overlap, each known by its place in a list.
  class Index {
   public:
    explicit Index(std::span<const Range> ranges);
    size_t size() const { return entries_.size(); }
    // Those that have changed since the mark, or else all.
    std::vector<size_t> changed(const ChangeLog& changes, std::optional<uint64_t> mark) const;

   private:
    struct Entry {
      Range range;
      size_t number = 0;
      uint64_t furthest_end = 0;  // of this and all before it
    };
    std::vector<Entry> entries_;  // by where they begin
  };

  std::vector<Recording::Import> imports_;
  std::vector<Range> read_;  // those of the imports come first
  std::shared_ptr<const std::vector<Result>> results_;
  std::vector<VersionRef> stand_ins_;
  std::vector<std::pair<Range, Recording::LedgerChange>> changes_to_known_bytes_;
  Index read_index_;
  Index result_index_;
  Index known_bytes_index_;
  std::optional<uint64_t> mark_;
  uint64_t epoch_ = 0;
  bool is_distrusted_ = false;
};

}  // namespace nanwatch
