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

// The device may be overwriting the slot, which the checksum then shows.
Record copy_of(Record& slot) {
  Record record{load(slot.identity), load(slot.run), load(slot.numel), {}, load(slot.checksum)};
  for (uint32_t word = 0; word < Totals::kWords; ++word) {
    record.totals.words[word] = load(slot.totals.words[word]);
  }
  return record;
}

Stats stats_of(const Record& record) {
  const uint64_t* words = record.totals.words;
  Stats stats;
  stats.numel = record.numel;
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

uint64_t RingReader::sequence_at(uint64_t position) const {
  return load(host_.sequences[position % kRingRecords], std::memory_order_acquire);
}

// Just past the furthest whole record within a lap of next_.
uint64_t RingReader::end_of_published() const {
  const uint64_t first_group = next_ / kGroupRecords;
  for (uint64_t group = first_group + kernels::kRingGroups + 1; group-- > first_group;) {
    if (load(host_.groups[group % kernels::kRingGroups]) <= group) continue;
    const uint64_t first = std::max(next_, group * kGroupRecords);
    for (uint64_t end = std::min((group + 1) * kGroupRecords, next_ + kRingRecords); end > first; --end) {
      if (sequence_at(end - 1) == end) return end;
    }
  }
  return next_;
}

// False if the record was overwritten.
bool RingReader::deliver(uint64_t position, std::vector<ScanResult>& results) {
  uint64_t& delivered = delivered_[position % kRingRecords];
  if (delivered == position + 1) return true;
  delivered = position + 1;
  const Record record = copy_of(host_.records[position % kRingRecords]);
  if (record.checksum != kernels::checksum_of(record, position)) return false;

  const Ticket ticket = record.identity % kernels::kTickets;
  if (record.identity >> 32 != tickets_.generation(ticket)) return true;
  ScanResult& result = results.emplace_back();
  result.ticket = ticket;
  result.run = record.run;
  result.revoked = record.totals.words[Totals::kRevoked] != 0;
  if (!result.revoked) result.stats = stats_of(record);
  return true;
}

bool RingReader::poll(std::vector<ScanResult>& results, bool thorough) {
  bool complete = true;
  for (uint64_t sequence = sequence_at(next_); sequence > next_; sequence = sequence_at(next_)) {
    complete &= deliver(next_, results);
    // After many laps, go straight to the oldest record that can still be there.
    const uint64_t oldest = sequence > kRingRecords ? sequence - kRingRecords : 0;
    complete &= oldest <= next_ + 1;
    next_ = std::max(next_ + 1, oldest);
  }
  if (!thorough) return complete;

  // The end is found first: whatever a stream published before a record is then in view too.
  const uint64_t end = end_of_published();
  for (uint64_t position = next_; position < end; ++position) {
    if (sequence_at(position) > position) complete &= deliver(position, results);
  }
  return complete;
}

}  // namespace nanwatch
