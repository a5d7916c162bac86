#include "device/pending_scans.h"

#include <algorithm>
#include <map>
#include <stdexcept>

#include "base/limits.h"
#include "base/prefetch.h"
#include "kernels/layout.h"

namespace nanwatch {

std::optional<Ticket> PendingScans::open(const Scan& scan) {
  std::optional<Ticket> ticket = scan.is_captured ? scanner_.reserve_for_graph() : scanner_.reserve();
  if (!ticket && scan.is_captured) note_reached(Limit::captured_scans);
  if (!ticket && !scan.is_captured && collect(false)) ticket = scanner_.reserve();
  if (!ticket) return std::nullopt;
  if (positions_.size() <= *ticket) positions_.resize(*ticket + kernels::kPageTickets);
  positions_[*ticket] = slots_.size();
  slots_.push_back({.ticket = *ticket, .scan = scan, .is_closed = !scan.is_captured});
  if (!spare_lists_.empty()) {
    slots_.back().expected = std::move(spare_lists_.back());
    spare_lists_.pop_back();
  }
  prefetch(slots_.data() + slots_.size());  // for the next scan
  return ticket;
}

void PendingScans::close(Ticket ticket) {
  Slot& slot = slot_of(ticket);
  slot.is_closed = true;
  // It may outlive its head.
  if (&runner_of(slot) == &slot) slot.scan.head.reset();
  release_if_done(ticket);
}

void PendingScans::attach(Ticket ticket, std::shared_ptr<const Snapshot> snapshot) {
  slot_of(ticket).scan.snapshot = std::move(snapshot);
}

void PendingScans::expect(Ticket ticket, const WorkRef& work, int output_number) {
  Slot& slot = slot_of(ticket);
  slot.expected.push_back({slot.runs++, work, output_number});
  slot.scan.time = timeline_.now();
  ++awaited_;
}

uint32_t PendingScans::expect_replay(Ticket head, const WorkRef& work, std::vector<ScanResult>& kept) {
  expect(head, work, 0);
  Expected& expected = slot_of(head).expected.back();
  expected.kept = &kept;
  return expected.run;
}

void PendingScans::note_late_launch(Ticket ticket) {
  Slot& slot = slot_of(ticket);
  slot.scan.time = timeline_.now();
  slot.may_be_lost = false;
}

void PendingScans::cancel(Ticket ticket) {
  Slot& slot = slot_of(ticket);
  if (!slot.expected.empty()) {
    judge_.deliver(slot.expected.back().work, slot.expected.back().output_number, std::nullopt);
    slot.expected.pop_back();
    --slot.runs;
    --awaited_;
  }
  release_if_done(ticket);
}

bool PendingScans::collect(bool thorough) {
  results_.clear();
  const bool is_whole = scanner_.poll(results_, thorough && awaited_ > 0);
  for (const ScanResult& result : results_) prefetch_work_of(result);
  // A stream runs in order, so its latest result shows that all its earlier scans have finished.
  std::map<Timeline::Stream, uint64_t> latest;
  for (const ScanResult& result : results_) {
    const Slot* const slot = has_overflowed_ || !is_whole ? find(result.ticket) : nullptr;
    if (slot && !slot->scan.is_captured) latest[slot->scan.stream] = slot->scan.time;
    accept(result);
  }
  if (!is_whole) note_overflow();
  if (!latest.empty()) drop_unreported([&](const Scan& scan) { return scan.time < latest[scan.stream]; });
  return !results_.empty();
}

bool PendingScans::awaits(const Filter& filter) const {
  return awaited_ > 0 && std::ranges::any_of(slots_, [&](const Slot& slot) {
           return !runner_of(slot).expected.empty() && is_picked(slot, filter);
         });
}

bool PendingScans::revoke(const Filter& filter) {
  bool may_be_reading = false;
  for (Slot& slot : slots_) {
    if (!is_picked(slot, filter) || std::exchange(slot.is_revoked, true)) continue;
    scanner_.revoke(slot.ticket);
    may_be_reading |= !slot.scan.is_captured || runner_of(slot).runs_reported < runner_of(slot).runs;
  }
  return may_be_reading;
}

const PendingScans::Slot& PendingScans::runner_of(const Slot& slot) const {
  const std::optional<Ticket>& head = slot.scan.head;
  const bool follows_head = head && slot.expected.empty() && !slots_[positions_[*head]].expected.empty();
  return slots_[positions_[follows_head ? *head : slot.ticket]];
}

bool PendingScans::is_picked(const Slot& slot, const Filter& filter) const {
  const Slot& runner = runner_of(slot);
  if (&runner == &slot) return filter(slot.scan);
  Scan running = slot.scan;
  running.stream = runner.scan.stream;
  running.time = runner.scan.time;
  return filter(running);
}

// Nothing tells a scan whose record was overwritten from one that has yet to run. Those in graphs can be
// revoked, so they are given up. The others stay awaited until they are known to have finished.
void PendingScans::note_overflow() {
  has_overflowed_ = true;
  for (Slot& slot : slots_) {
    while (slot.scan.is_captured && !slot.expected.empty()) deliver_oldest(slot, std::nullopt);
    slot.may_be_lost = !slot.expected.empty();
  }
  std::vector<Ticket> closed;
  for (const Slot& slot : slots_) {
    if (slot.scan.is_captured && slot.is_closed) closed.push_back(slot.ticket);
  }
  for (const Ticket ticket : closed) {
    if (find(ticket)) release_if_done(ticket);
  }
}

void PendingScans::drop_lost(const Filter& is_finished) {
  if (!has_overflowed_) return;
  collect(true);
  drop_unreported(is_finished);
}

void PendingScans::drop_unreported(const Filter& is_finished) {
  // From the end, since a release moves the last slot.
  for (size_t position = slots_.size(); position-- > 0;) {
    Slot& slot = slots_[position];
    if (!slot.may_be_lost || slot.expected.empty() || !is_finished(slot.scan)) continue;
    deliver_oldest(slot, std::nullopt);
    release_if_done(slot.ticket);
  }
  has_overflowed_ = std::ranges::any_of(slots_, &Slot::may_be_lost);
}

// The tickets stay taken: a result that comes after all must not be mistaken for another scan's.
void PendingScans::give_up() {
  for (Slot& slot : slots_) {
    while (!slot.expected.empty()) deliver_oldest(slot, std::nullopt);
  }
}

PendingScans::Slot* PendingScans::find(Ticket ticket) {
  const size_t position = ticket < positions_.size() ? positions_[ticket] : slots_.size();
  return position < slots_.size() && slots_[position].ticket == ticket ? &slots_[position] : nullptr;
}

PendingScans::Slot& PendingScans::slot_of(Ticket ticket) {
  Slot* const slot = find(ticket);
  if (!slot) throw std::logic_error("a scan's ticket was used after its release");
  return *slot;
}

// Records have left the processor's cache by the time that their results come. In a short loop of its own,
// the misses of many results overlap, where judging would meet them one by one.
void PendingScans::prefetch_work_of(const ScanResult& result) {
  const Slot* const slot = find(result.ticket);
  if (!slot || slot->expected.empty()) return;
  const Work& work = *slot->expected.front().work;
  prefetch(&work);
  if (!work.inputs.empty()) prefetch(&work.inputs.front().version);
  prefetch(work.outputs[slot->expected.front().output_number].version.get());
}

void PendingScans::accept(const ScanResult& result) {
  if (!find(result.ticket)) return;
  Slot& slot = slot_of(result.ticket);
  if (result.kind == ScanResult::Kind::kept) {
    // Only replays that we have not seen could publish so many and never be closed.
    if (slot.scan.head && unclosed_[*slot.scan.head].size() < kernels::kAllTickets)
      unclosed_[*slot.scan.head].push_back(result);
    return;
  }
  if (result.kind == ScanResult::Kind::closing) {
    const auto kept = unclosed_.extract(result.ticket);
    const auto replay = std::ranges::find(slot.expected, result.run, &Expected::run);
    if (kept && replay != slot.expected.end()) *replay->kept = std::move(kept.mapped());
  }
  if (!slot.scan.is_captured) timeline_.note_finished(slot.scan.stream, slot.scan.time);
  // A graph can also run in ways that we do not see.
  slot.runs = std::max(slot.runs, result.run + 1);
  slot.runs_reported = std::max(slot.runs_reported, result.run + 1);
  while (!slot.expected.empty() && slot.expected.front().run <= result.run) {
    const bool is_usable = slot.expected.front().run == result.run && !result.revoked && !slot.is_distrusted;
    // A skipped scan has read nothing, so it does not matter what overtook it.
    const bool is_skipped = result.kind == ScanResult::Kind::skipped;
    deliver_oldest(slot, is_usable && !is_skipped ? std::optional(result.stats) : std::nullopt, is_skipped);
  }
  release_if_done(result.ticket);
}

void PendingScans::deliver_oldest(Slot& slot, const std::optional<Stats>& stats, bool is_skipped) {
  const Expected& oldest = slot.expected.front();
  if (is_skipped) {
    judge_.deliver_inferred(oldest.work, oldest.output_number);
  } else {
    judge_.deliver(oldest.work, oldest.output_number, stats);
  }
  slot.expected.erase(slot.expected.begin());
  --awaited_;
}

void PendingScans::release_if_done(Ticket ticket) {
  Slot& slot = slot_of(ticket);
  if (!slot.is_closed || !slot.expected.empty()) return;
  if (&runner_of(slot) != &slot) {
    slot_of(*slot.scan.head).has_closed_members = true;
    return;
  }
  // A replay that is running would otherwise look clean.
  std::vector<Ticket> members;
  for (const Slot& member : slot.has_closed_members ? std::span(slots_) : std::span<Slot>{}) {
    if (member.scan.head == ticket) members.push_back(member.ticket);
  }
  for (const Ticket member : members) {
    slot_of(member).scan.head.reset();
    release_if_done(member);
  }
  if (!unclosed_.empty()) unclosed_.erase(ticket);
  release(ticket);
}

void PendingScans::release(Ticket ticket) {
  Slot& slot = slot_of(ticket);
  spare_lists_.push_back(std::move(slot.expected));
  positions_[slots_.back().ticket] = positions_[ticket];
  if (&slot != &slots_.back()) slot = std::move(slots_.back());
  slots_.pop_back();
  scanner_.release(ticket);
}

}  // namespace nanwatch
