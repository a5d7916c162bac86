// What one replay of a graph has left in memory. Its versions are made as they are asked for, which may be
// before its results are in. Not thread-safe.
#pragma once

#include <unordered_map>

#include "engine/internal/graph_memory.h"

namespace nanwatch {

// In the order of their gravity.
enum class Residue : uint8_t { none, masks, suspects };

Residue residue_in(const Version& version);

class ReplayOutcome {
 public:
  using Results = std::vector<GraphMemory::Result>;
  // By result, after a replay that was judged.
  using Judged = std::vector<Version>;

  // `work` stands for the replay. Until it is settled, the versions are added to its outputs.
  ReplayOutcome(std::shared_ptr<const Results> results, Work& work, uint64_t epoch, ArrivalRef if_unchecked);

  VersionRef version(uint32_t number);
  // A version that is settled with the replay.
  const VersionRef& marker() const { return marker_; }
  Residue residue() const { return residue_; }

  // Exactly one of these is called.
  void settle_as_lost();
  // `earlier` is null, or of a replay that saw the same masks.
  void settle_as_clean(std::shared_ptr<const Judged> earlier, Residue residue);
  std::shared_ptr<const Judged> settle_as_in(const Ledger& ledger);

 private:
  void settle();
  void fill_in(uint32_t number, Version& version) const;

  std::shared_ptr<const Results> results_;
  Work* work_;  // null once it is settled
  VersionRef marker_;
  uint64_t epoch_;
  ArrivalRef if_unchecked_;
  std::unordered_map<uint32_t, VersionRef> versions_;
  std::shared_ptr<const Judged> judged_;
  bool was_judged_itself_ = false;
  bool is_lost_ = false;
  Residue residue_ = Residue::none;
};

}  // namespace nanwatch
