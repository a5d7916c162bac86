#include "engine/internal/replay_outcome.h"

#include "lineage/inference.h"

#include <algorithm>

namespace nanwatch {
namespace {

Version judged_version(const Ledger& ledger, const GraphMemory::Result& result) {
  const std::vector<Piece> pieces = ledger.pieces(result.range);
  if (pieces.size() == 1 && pieces[0].shift == 0 && pieces[0].version->view == result.blueprint.view) {
    Version whole = *pieces[0].version;
    whole.parts.clear();
    return whole;
  }
  // A copy has put it together, so its next reader scans it.
  Version gathered;
  for (const Piece& piece : pieces) {
    for (const std::vector<Taint>* taints : {&piece.version->taints, &piece.version->older}) {
      for (Taint taint : *taints) {
        taint.range = {taint.range.begin + piece.shift, taint.range.end + piece.shift};
        taint.stripes = taint.stripes.shifted(piece.shift);
        add_taint(gathered.older, taint);
      }
    }
    if (piece.version->arrival) gathered.arrival = piece.version->arrival;
  }
  return gathered;
}

}  // namespace

Residue residue_in(const Version& version) {
  Residue residue = Residue::none;
  for (const std::vector<Taint>* taints : {&version.taints, &version.older}) {
    for (const Taint& taint : *taints) {
      const bool is_mask = taint.birth->is_mask() && !taint.kinds.nan && !taint.kinds.pos_inf;
      residue = std::max(residue, is_mask ? Residue::masks : Residue::suspects);
    }
  }
  return residue;
}

ReplayOutcome::ReplayOutcome(std::shared_ptr<const Results> results, Work& work, uint64_t epoch,
                             ArrivalRef if_unchecked)
    : results_(std::move(results)),
      work_(&work),
      marker_(work.outputs.front().version),
      epoch_(epoch),
      if_unchecked_(std::move(if_unchecked)) {}

VersionRef ReplayOutcome::version(uint32_t number) {
  VersionRef& version = versions_[number];
  if (version) return version;
  version = std::make_shared<Version>((*results_)[number].blueprint);
  // Those that the replay does not scan are scanned by their next reader.
  const bool is_checked = std::exchange(version->is_replay_checked, false);
  version->is_unsampled = version->view && if_unchecked_->site.is_unsampled && !version->is_at_escape;
  version->epoch = is_checked || !version->view || version->by_comparison ? epoch_ : 0;
  version->is_thinned = version->view.has_value();
  version->is_at_escape = false;
  if (version->is_unsampled) version->arrival = if_unchecked_;
  if (work_) {
    work_->outputs.push_back({.version = version});
  } else {
    fill_in(number, *version);
  }
  return version;
}

void ReplayOutcome::settle_as_lost() {
  is_lost_ = true;
  residue_ = Residue::suspects;
  settle();
}

void ReplayOutcome::settle_as_clean(std::shared_ptr<const Judged> earlier, Residue residue) {
  judged_ = std::move(earlier);
  residue_ = residue;
  settle();
}

std::shared_ptr<const ReplayOutcome::Judged> ReplayOutcome::settle_as_in(const Ledger& ledger) {
  const auto judged = std::make_shared<Judged>();
  judged->reserve(results_->size());
  for (const GraphMemory::Result& result : *results_)
    residue_ = std::max(residue_, residue_in(judged->emplace_back(judged_version(ledger, result))));
  judged_ = judged;
  was_judged_itself_ = true;
  settle();
  return judged;
}

void ReplayOutcome::settle() {
  for (const auto& [number, version] : versions_) fill_in(number, *version);
  work_ = nullptr;
}

void ReplayOutcome::fill_in(uint32_t number, Version& version) const {
  version.settled = !work_;
  if (is_lost_) {
    version.epoch = 0;
    version.arrival = if_unchecked_;
    return;
  }
  const Version* const judged = judged_ ? &(*judged_)[number] : nullptr;
  if (judged && was_judged_itself_) {
    version.stats = judged->stats;
    version.is_inferred = judged->is_inferred;
    version.ceiling = judged->ceiling;
    version.span_ceiling = judged->span_ceiling;
    version.taints = judged->taints;
    version.older = judged->older;
    version.suspects = judged->suspects;
    version.zeros = judged->zeros;
    if (judged->arrival) version.arrival = judged->arrival;
    if (version.view && !version.is_checked()) version.epoch = 0;
    return;
  }
  if (!version.view) return;
  if (judged) version.zeros = judged->zeros;
  if (judged && residue_in(*judged) != Residue::none) {
    // The mask may have moved, so its next reader scans it.
    version.epoch = 0;
    for (const std::vector<Taint>* taints : {&judged->taints, &judged->older}) {
      for (Taint taint : *taints) {
        taint.range = version.view->span();
        add_taint(version.older, taint);
      }
    }
  } else if (version.epoch != 0 && !version.is_unsampled && !version.by_comparison) {
    note_finite(version);
  }
}

}  // namespace nanwatch
