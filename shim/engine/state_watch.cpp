#include "engine/state_watch.h"

#include <algorithm>

#include "base/safe_read.h"
#include "engine/internal/tracker.h"
#include "memory/host_scan.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;

constexpr auto kTimeAllowed = 500ms;
constexpr int kRunTimePerTimeSpent = 500;
// A program may mend a tensor, or make it state, a few operators after it was written.
constexpr uint64_t kWorkToSettle = 12;

// No free of host memory is seen, so its taint may be that of an earlier tensor.
bool is_still_there(const Taint& taint, DType dtype) {
  alignas(16) std::array<std::byte, 16> element{};
  return safe_read(taint.range.begin, element.data(), info(dtype).bytes) &&
         !scan_on_host(View::dense(reinterpret_cast<uintptr_t>(element.data()), dtype, 1)).finite();
}

// Those that were written by the time of that work. They were there before the tensor was listed, and still
// are, so they cannot be those of another tensor at the same address.
std::vector<Taint> taints_in(const Tables& tables, const StateTensor& tensor, uint64_t written_by) {
  const Ledger& ledger = tensor.is_on_host ? tables.host_ledger : tables.ledger;
  std::vector<Taint> found;
  for (const Piece& piece : ledger.pieces(tensor.view.span())) {
    const Version& version = *piece.version;
    if (version.is_unsampled && !version.stats) continue;
    if (!version.settled || !version.view || version.view->dtype != tensor.view.dtype) continue;
    for (const std::vector<Taint>* taints : {&version.taints, &version.older}) {
      for (Taint taint : *taints) {
        taint.range = {taint.range.begin + piece.shift, taint.range.end + piece.shift};
        // Only the first and the last byte of the range are known to be bad.
        const bool is_inside = piece.range.contains({taint.range.begin, taint.range.begin + 1}) ||
                               piece.range.contains({taint.range.end - 1, taint.range.end});
        if (!is_inside || taint.written_at() > written_by) continue;
        if (!tensor.is_on_host || is_still_there(taint, tensor.view.dtype)) add_taint(found, taint);
      }
    }
  }
  return found;
}

// Work that went unchecked may have filled it, as a loader does during a pause.
bool may_have_changed(const Tables& tables, const StateTensor& tensor) {
  const auto is_doubtful = [&](const Piece& piece) {
    return tables.ledger.is_doubtful(*piece.version) || piece.version->is_unsampled;
  };
  return !tensor.is_on_host && std::ranges::any_of(tables.ledger.pieces(tensor.view.span()), is_doubtful);
}

void name_among(std::span<const StateTensor> tensors, const Tables& tables, uint64_t now,
                Judgement& judgement) {
  const Finding& finding = judgement.finding;
  const auto name_of = [&](const View& view, bool may_be_saved) {
    const auto holds_it = [&](const StateTensor& tensor) {
      if (!tensor.view.span().overlaps(view.span()) || (tensor.state == Output::State::none && !may_be_saved))
        return false;
      return std::ranges::count(taints_in(tables, tensor, now), finding.taint.birth, &Taint::birth) > 0;
    };
    const auto tensor = std::ranges::find_if(tensors, holds_it);
    return tensor == tensors.end() ? std::string() : tensor->name;
  };
  judgement.origin_tensor = name_of(finding.taint.birth->output.view, false);
  if (!finding.escape || !finding.escape->view) return;
  judgement.escape_tensor = name_of(*finding.escape->view, true);
  // The value has yet to be written there, or a later step has been enqueued over it.
  if (!judgement.escape_tensor.empty() || finding.escape->rule != Rule::state) return;
  const auto same = std::ranges::find(tensors, finding.escape->view->address,
                                      [](const StateTensor& tensor) { return tensor.view.address; });
  if (same != tensors.end()) judgement.escape_tensor = same->name;
}

}  // namespace

bool StateWatch::is_due(const Tables& tables) const {
  const uint64_t sighting = tables.judge.last_sighting();
  return sighting != 0 && looked_at_ < sighting + kWorkToSettle &&
         Clock::duration(time_spent_) < kTimeAllowed + (Clock::now() - start_) / kRunTimePerTimeSpent;
}

void StateWatch::look(Moment moment) {
  const bool is_last = moment == Moment::ending;
  uint64_t now = 0;
  {
    const auto tables = tracker_.lock();
    const uint64_t sighting = tables->judge.last_sighting();
    if (is_last ? settled_sighting_.exchange(sighting) == sighting : !is_due(*tables)) return;
    // Work that is yet to be judged may bear something, and is then looked for again.
    now = tables->judge.submitted();
    looked_at_ = tables->awaits_results() || !tables->batch.is_empty() ? tables->judge.last_sighting() : now;
  }
  const std::vector<StateTensor> tensors = list_tensors(false);
  const auto tables = tracker_.lock();
  const uint64_t settled = std::clamp(tables->judge.last_download(), now - std::min(now, kWorkToSettle), now);
  const auto is_fresh = [&](const Taint& taint) {
    const Fate& fate = taint.birth->fate;
    return taint.written_at() > settled && !fate.has_escaped && fate.last_arithmetic <= taint.written_at() &&
           taint.last_site().step == tables->steps.current();
  };
  for (const StateTensor& tensor : tensors) {
    std::vector<Taint> taints = taints_in(*tables, tensor, now);
    // A buffer is often mended right after it is written, and on the CPU every operator ends in a wait.
    if (moment == Moment::wait && (tensor.is_on_host || tensor.state == Output::State::buffer))
      std::erase_if(taints, is_fresh);
    tables->judge.judge_state(tensor, taints, is_last && !may_have_changed(*tables, tensor));
  }
}

void StateWatch::name_tensors(std::span<Judgement* const> judgements) {
  if (judgements.empty()) return;
  const uint64_t now = tracker_.lock()->judge.submitted();
  const std::vector<StateTensor> tensors =
      list_tensors(std::ranges::any_of(judgements, [](const Judgement* judgement) {
        return judgement->finding.escape && judgement->finding.escape->rule == Rule::checkpoint;
      }));
  const auto tables = tracker_.lock();
  for (Judgement* judgement : judgements) name_among(tensors, *tables, now, *judgement);
}

std::vector<StateTensor> StateWatch::list_tensors(bool with_checkpoints) {
  const Clock::time_point start = Clock::now();
  std::vector<StateTensor> tensors;
  for (Adapter* adapter : adapters_) adapter->list_state(tensors, with_checkpoints);
  time_spent_ += (Clock::now() - start).count();
  return tensors;
}

}  // namespace nanwatch
