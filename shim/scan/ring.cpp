#include "scan/ring.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>

namespace nanwatch {
namespace {

using kernels::kGroupRecords;
using kernels::kRingRecords;
using kernels::Record;
using kernels::Totals;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

uint64_t load(uint64_t& word, std::memory_order order = std::memory_order_relaxed) {
  return std::atomic_ref(word).load(order);
}

// The device may be writing the slot, which the checksum then shows.
Record copy_of(Record& slot) {
  kernels::Brief& brief = slot.brief;
  return {load(slot.identity),
          load(slot.lap_and_run),
          {load(brief.numel), load(brief.zeros), load(brief.max), load(brief.min), load(brief.sum)},
          load(slot.checksum, std::memory_order_acquire)};
}

Totals totals_of(const kernels::Brief& brief) {
  Totals totals{};
  totals.words[Totals::kZeros] = brief.zeros;
  totals.words[Totals::kMax] = brief.max;
  totals.words[Totals::kMin] = brief.min;
  totals.words[Totals::kSum] = brief.sum;
  return totals;
}

Stats stats_of(const Record& record, const Totals& totals) {
  const uint64_t* words = totals.words;
  Stats stats;
  stats.numel = record.brief.numel;
  stats.num_nan = words[Totals::kNans];
  stats.num_pos_inf = words[Totals::kPositiveInfs];
  stats.num_neg_inf = words[Totals::kNegativeInfs];
  stats.num_zero = words[Totals::kZeros];
  stats.num_stale = words[Totals::kStale];
  stats.num_undecided = words[Totals::kUndecided];
  if (!stats.finite()) {
    stats.first_bad = ~words[Totals::kFirstBad];
    stats.last_bad = words[Totals::kLastBad];
    stats.bad_slices = words[Totals::kBadSlices];
  }
  stats.smallest = words[Totals::kSmallest] == 0
                       ? INFINITY
                       : std::bit_cast<float>(static_cast<uint32_t>(~words[Totals::kSmallest]));
  if (words[Totals::kMax] == 0) {
    stats.min = stats.max = stats.mean = kNan;
    return stats;
  }
  stats.min = std::bit_cast<double>(kernels::bits_of_key(~words[Totals::kMin]));
  stats.max = std::bit_cast<double>(kernels::bits_of_key(words[Totals::kMax]));

  const auto parts = static_cast<double>((stats.numel - stats.num_stale - stats.num_undecided) *
                                         (record.identity & kernels::kComplexFlag ? 2 : 1));
  const double mean = std::bit_cast<double>(words[Totals::kSum]) / parts +
                      std::bit_cast<double>(words[Totals::kHugeSum]) / parts / kernels::kHugeScale;
  // Rounding must not carry the mean past the largest value, which may be the largest that there is.
  stats.mean = stats.num_nan != 0 || std::isnan(mean) ? kNan : std::clamp(mean, stats.min, stats.max);
  return stats;
}

}  // namespace

uint64_t RingReader::lap_at(uint64_t position) const {
  return load(host_.records[position % kRingRecords].lap_and_run, std::memory_order_acquire) >> 32;
}

// Just past the furthest record within a lap of next_.
uint64_t RingReader::end_of_published() const {
  const uint64_t first_group = next_ / kGroupRecords;
  for (uint64_t group = first_group + kernels::kRingGroups + 1; group-- > first_group;) {
    if (load(host_.groups[group % kernels::kRingGroups]) <= group) continue;
    const uint64_t first = std::max(next_, group * kGroupRecords);
    for (uint64_t end = std::min((group + 1) * kGroupRecords, next_ + kRingRecords); end > first; --end) {
      if (lap_at(end - 1) == kernels::lap_of(end - 1)) return end;
    }
  }
  return next_;
}

bool RingReader::deliver(uint64_t position, std::vector<ScanResult>& results) {
  uint64_t& delivered = delivered_[position % kRingRecords];
  if (delivered == position + 1) return true;
  const Record record = copy_of(host_.records[position % kRingRecords]);
  if (record.checksum != kernels::checksum_of(record, position)) return false;
  Totals totals = totals_of(record.brief);
  if (record.identity & kernels::kFullFlag) {
    for (uint32_t word = 0; word < Totals::kWords; ++word)
      totals.words[word] = load(host_.totals[position % kRingRecords].words[word]);
    if (record.brief.sum != kernels::checksum_of(totals, position)) return false;
  }
  delivered = position + 1;
  add_result(record, totals, results);
  return true;
}

void RingReader::add_result(const Record& record, const Totals& totals, std::vector<ScanResult>& results) {
  using Kind = ScanResult::Kind;
  const Ticket ticket = record.identity % kernels::kAllTickets;
  if (!tickets_.exists(ticket) || record.identity >> 32 != tickets_.generation(ticket)) return;
  if (record.identity & kernels::kSkippedFlag) {
    Ticket gated = ticket;
    for (uint32_t left = record.lap_and_run; left > 0; --left, gated = tickets_.gating_of(gated).next)
      results.push_back({.ticket = gated, .kind = Kind::skipped});
    return;
  }
  ScanResult& result = results.emplace_back(ticket, static_cast<uint32_t>(record.lap_and_run));
  if (record.identity & kernels::kClosingFlag) {
    result.kind = Kind::closing;
    return;
  }
  if (record.identity & kernels::kKeptFlag) result.kind = Kind::kept;
  result.revoked = totals.words[Totals::kRevoked] != 0;
  if (result.revoked) return;
  result.stats = stats_of(record, totals);
  const uint32_t element_bytes =
      ticket < kernels::kTickets ? tickets_.gating_of(ticket).element_bytes.load() : 0;
  if (element_bytes != 0) gated_bytes_ += element_bytes * result.stats.numel;
}

bool RingReader::poll(std::vector<ScanResult>& results, bool thorough) {
  bool complete = true;
  for (uint64_t lap = lap_at(next_); lap >= kernels::lap_of(next_); lap = lap_at(next_)) {
    if (deliver(next_, results)) {
      ++next_;
    } else if (lap == kernels::lap_of(next_)) {
      break;  // the rest of it is on its way, or else the next lap's record is
    } else {
      complete = false;
      // After many laps, go straight to the oldest record that can still be there.
      next_ += (lap - kernels::lap_of(next_) - 1) * kRingRecords + 1;
    }
  }
  if (!thorough) return complete;

  // The end is found first: whatever a stream published before a record is then in view too.
  const uint64_t end = end_of_published();
  for (uint64_t position = next_; position < end; ++position) {
    if (lap_at(position) == kernels::lap_of(position)) deliver(position, results);
  }
  return complete;
}

}  // namespace nanwatch
