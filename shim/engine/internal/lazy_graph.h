// Replays that cost the host the same whatever the graph's size. Their scans keep finite results on the
// device, and one piece of work stands for each replay. Its nodes are judged only if it has news, in a ledger
// of their own. Not thread-safe.
#pragma once

#include <set>

#include "engine/internal/replay.h"
#include "engine/internal/replay_outcome.h"

namespace nanwatch {

class LazyGraph : public std::enable_shared_from_this<LazyGraph> {
 public:
  // What Scanner::close_replay() is to be given.
  struct Closing {
    uint32_t run = 0;
    std::span<const TicketRun> tickets;
    bool publishes_all = false;
  };

  // Call before the capture ends. Null if each replay has to be entered in the program's ledger.
  static std::shared_ptr<LazyGraph> of(const Config& config, Tables& tables, Recording& recording);
  LazyGraph(const Config& config, Tables& tables, Recording& recording, std::vector<TicketRun> tickets);

  // For the next replay.
  GraphMode next_mode(const Steps& steps);
  // Enters a replay that is about to be launched. The scans go ahead of it.
  Closing launch(Tables& tables, const StreamRef& stream, const WorkSite& site, GraphMode mode,
                 ScanList& scans);
  // It has run unseen, and what it published then cannot be told from what its next replay will.
  void note_unseen_replay() { has_run_unseen_ = true; }

 private:
  class Latest;
  class Replay;
  // For each graph whose results are among the seeds, its replay before ours.
  using Sources = std::map<ReplayedVersions*, std::shared_ptr<ReplayOutcome>>;

  void count_sources(const GraphMemory::Seed& seed);
  void settle(Judge& judge, Replay& replay, bool has_results);
  Residue take_seeds(Replay& replay);
  uint64_t signature_of_masks(const Replay& replay, Residue of_seeds) const;
  uint64_t signature_of(const Replay& replay, Residue of_seeds) const;
  Ledger ledger_before(const Replay& replay) const;

  const Config& config_;
  Coverage& coverage_;
  std::shared_ptr<const std::vector<Recording::Entry>> entries_;
  Ticket head_;
  std::vector<TicketRun> tickets_;
  std::shared_ptr<Latest> latest_;
  GraphMemory memory_;

  // The same for every replay.
  uint64_t launches_;
  uint64_t steps_ended_;
  uint64_t checked_launches_ = 0;
  uint64_t sequences_ = 0;
  Coverage gaps_;
  std::map<uint64_t*, uint64_t> calls_;
  std::set<Ticket> only_moving_;  // of work that cannot make a -Inf, so that only its presence matters

  // As of the last launch.
  uint64_t replays_ = 0;
  uint64_t sightings_ = 0;
  uint64_t checks_all_until_ = 0;
  bool has_run_unseen_ = false;
  bool wants_all_results_ = true;
  std::map<size_t, std::vector<std::shared_ptr<ReplayedVersions>>> sources_of_seed_;
  std::map<std::shared_ptr<ReplayedVersions>, size_t> seeds_of_source_;

  // As of the last replay that was settled.
  std::map<size_t, GraphMemory::Seed> seeds_;
  std::map<size_t, Residue> residues_;  // of the seeds that have one
  struct Harmless {
    uint64_t signature = 0;
    std::shared_ptr<const ReplayOutcome::Judged> judged;
    Residue residue = Residue::none;
  };
  std::map<GraphMode, Harmless> harmless_;  // the last that was judged, if it held nothing but masks
};

}  // namespace nanwatch
