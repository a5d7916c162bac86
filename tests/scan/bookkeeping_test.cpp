// The host's side alone, in states that a device cannot be made to hold still in.
#include <gmock/gmock.h>

#include "scan/ring.h"
#include "scan/scanner.h"
#include "scan/scratch.h"

namespace nanwatch {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Ring : public testing::Test {
 protected:
  // The record's `run` is its position.
  void publish(uint64_t position) {
    kernels::Record& record = host->records[position % kernels::kRingRecords];
    record = {uint64_t{tickets->generation(ticket)} << 32 | ticket,
              kernels::lap_of(position) << 32 | position};
    record.checksum = kernels::checksum_of(record, position);
    const uint64_t group = position / kernels::kGroupRecords;
    host->groups[group % kernels::kRingGroups] = group + 1;
  }

  std::vector<uint32_t> poll(bool thorough, bool complete = true) {
    std::vector<ScanResult> results;
    EXPECT_EQ(reader->poll(results, thorough), complete);
    std::vector<uint32_t> positions;
    positions.reserve(results.size());
    for (const ScanResult& result : results) positions.push_back(result.run);
    return positions;
  }

  std::unique_ptr<kernels::HostState> host = std::make_unique<kernels::HostState>();
  std::unique_ptr<Tickets> tickets = std::make_unique<Tickets>(*host);
  std::unique_ptr<RingReader> reader = std::make_unique<RingReader>(*host, *tickets);
  Ticket ticket = *tickets->reserve();
};

TEST_F(Ring, OnlyAThoroughPollLooksPastAnUnfinishedRecord) {
  for (const uint64_t position : {0, 2, 5000}) publish(position);
  EXPECT_THAT(poll(false), ElementsAre(0));
  EXPECT_THAT(poll(true), ElementsAre(2, 5000));
  EXPECT_THAT(poll(true), IsEmpty());
  publish(1);
  publish(3);
  EXPECT_THAT(poll(false), ElementsAre(1, 3));
}

TEST_F(Ring, ARecordCountsOnlyOnceAllOfItsStoresHaveArrived) {
  publish(0);
  publish(1);
  host->records[0].brief.zeros = 1;
  EXPECT_THAT(poll(false), IsEmpty());
  EXPECT_THAT(poll(true), ElementsAre(1));
  host->records[0].brief.zeros = 0;
  EXPECT_THAT(poll(false), ElementsAre(0));
}

TEST_F(Ring, AFullRecordCountsOnlyWithItsOwnTotals) {
  publish(0);
  kernels::Record& record = host->records[0];
  const kernels::Totals totals{{1, 2}};
  record.identity |= kernels::kFullFlag;
  record.brief.sum = kernels::checksum_of(totals, 0);
  record.checksum = kernels::checksum_of(record, 0);
  EXPECT_THAT(poll(true), IsEmpty());
  host->totals[0] = totals;
  EXPECT_THAT(poll(true), ElementsAre(0));
}

TEST_F(Ring, KeepsTheLastLapOfMany) {
  const uint64_t total = 3 * kernels::kRingRecords + 10;
  for (uint64_t position = 0; position < total; ++position) publish(position);
  const std::vector<uint32_t> positions = poll(false, false);
  ASSERT_EQ(positions.size(), kernels::kRingRecords);
  EXPECT_EQ(positions.front(), total - kernels::kRingRecords);
  EXPECT_EQ(positions.back(), total - 1);
}

constexpr uint64_t kMostTiles = Scanner::kSnapshotLimit / kernels::kTileBytes;

TEST(Scratch, IsSharedOnlyWithinAnOrderAndNeverBetweenTwoLooks) {
  Scratch scratch;
  const Snapshot first = *scratch.open(1, 10);
  const Snapshot nested = *scratch.open(1, 10);
  EXPECT_NE(nested.lease, first.lease);
  scratch.close(first, true);
  EXPECT_NE(scratch.open(2, 10)->lease, first.lease);
  const Snapshot later = *scratch.open(1, 10);
  EXPECT_EQ(later.lease, first.lease);
  scratch.release(first);
  EXPECT_TRUE(scratch.layout(later));
}

TEST(Scratch, OneOrderNeverRunsOut) {
  Scratch scratch;
  for (uint64_t i = 0; i < 5000; ++i) {
    const std::optional<Snapshot> snapshot = scratch.open(1, 1 + i * 7919 % kMostTiles);
    ASSERT_TRUE(snapshot) << i;
    scratch.close(*snapshot, true);
  }
}

TEST(Scratch, ManyOrdersGetSeparatePartsAndGiveThemBack) {
  Scratch scratch;
  std::vector<Snapshot> snapshots;
  uint64_t end = 0;
  while (const std::optional<Snapshot> snapshot = scratch.open(snapshots.size(), 1000)) {
    const Scratch::Layout layout = *scratch.layout(*snapshot);
    EXPECT_GE(layout.directory, end);
    EXPECT_GE(layout.pool, layout.directory + 1000 * sizeof(kernels::TileNote));
    end = layout.pool + layout.pool_slots * kernels::kTileBytes;
    scratch.close(snapshots.emplace_back(*snapshot), true);
  }
  EXPECT_LE(end, Scratch::kArenaBytes);
  EXPECT_GE(snapshots.size(), 20);
  for (const Snapshot snapshot : snapshots) scratch.release(snapshot);
  EXPECT_TRUE(scratch.open(0, kMostTiles));
}

TEST(Scratch, AnAbandonedLookKeepsItsPartFromOtherOrders) {
  Scratch scratch;
  const Snapshot abandoned = *scratch.open(1, 10);
  scratch.release(abandoned);
  EXPECT_NE(scratch.open(2, 10)->lease, abandoned.lease);
  const Snapshot later = *scratch.open(1, 10);
  scratch.close(later, true);
  scratch.release(later);
  EXPECT_EQ(scratch.open(3, 10)->lease, abandoned.lease);
}

}  // namespace
}  // namespace nanwatch
