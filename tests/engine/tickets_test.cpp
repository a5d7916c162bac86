// The life of a ticket, with results made up by the test.
#include <gtest/gtest.h>

#include "device/pending_scans.h"
#include "lineage/ledger.h"
#include "tests/engine/fake_scanner.h"

namespace nanwatch::test {
namespace {

class Tickets : public testing::Test {
 protected:
  // Gives the version that the scan's result will describe.
  VersionRef expect(Ticket ticket) {
    const auto work = std::make_shared<Work>();
    ledger.write(work->outputs.emplace_back(Output{.view = View::dense(0x1000, DType::f32, 4)}));
    judge.submit(work);
    timeline.note_launch({}, {});
    pending.expect(ticket, work, 0);
    return work->outputs.front().version;
  }

  void report(Ticket ticket, uint32_t run = 0, bool is_revoked = false) {
    scanner.ring.push_back({ticket, run, is_revoked, {.numel = 4}});
    collect();
  }

  void collect() {
    pending.collect(true);
    judge.run();
  }

  static bool is_lost(const VersionRef& version) { return version->settled && !version->stats; }
  static bool any(const PendingScans::Scan&) { return true; }

  Config config;
  Coverage coverage;
  Ledger ledger;
  Judge judge{config, coverage};
  Timeline timeline;
  FakeDevice device;
  Driver driver;
  FakeScanner scanner{device, driver};
  PendingScans pending{scanner, judge, timeline};
};

TEST_F(Tickets, OneIsReleasedWithItsResult) {
  const Ticket ticket = *pending.open({});
  const VersionRef version = expect(ticket);
  EXPECT_TRUE(pending.awaits(any));
  report(ticket);
  EXPECT_TRUE(version->stats);
  EXPECT_FALSE(pending.awaits(any));
  EXPECT_TRUE(scanner.reserved.empty());
}

TEST_F(Tickets, WhenNoneIsLeftFinishedScansMakeRoom) {
  scanner.capacity = 1;
  const Ticket ticket = *pending.open({});
  expect(ticket);
  EXPECT_FALSE(pending.open({}));
  scanner.ring.push_back({ticket});
  EXPECT_TRUE(pending.open({}));
}

TEST_F(Tickets, AScanThatWasCancelledRevokedOrOvertakenVouchesForNothing) {
  const Ticket cancelled = *pending.open({});
  const Ticket revoked = *pending.open({});
  const Ticket overtaken = *pending.open({});
  const VersionRef versions[] = {expect(cancelled), expect(revoked), expect(overtaken)};
  pending.cancel(cancelled);
  report(revoked, 0, true);
  pending.distrust(overtaken);
  report(overtaken);
  for (const VersionRef& version : versions) EXPECT_TRUE(is_lost(version));
  EXPECT_TRUE(scanner.reserved.empty());
}

TEST_F(Tickets, EachReplayGetsItsOwnResultAndAMissingOneIsLost) {
  const Ticket ticket = *pending.open({.is_captured = true});
  const VersionRef first = expect(ticket);
  const VersionRef second = expect(ticket);
  const VersionRef third = expect(ticket);
  report(ticket, 1);
  EXPECT_TRUE(is_lost(first));
  EXPECT_TRUE(second->stats);
  EXPECT_FALSE(third->settled);

  pending.close(ticket);
  EXPECT_EQ(scanner.reserved.size(), 1);
  report(ticket, 2);
  EXPECT_TRUE(scanner.reserved.empty());
}

TEST_F(Tickets, AfterAnOverflowAScanIsLostOnlyOnceALaterOneOnItsStreamHasReported) {
  const Ticket earlier = *pending.open({});
  const VersionRef version = expect(earlier);
  const Ticket later = *pending.open({});
  expect(later);
  scanner.has_overflowed = true;
  collect();
  EXPECT_EQ(pending.awaited(), 2);
  report(later);
  EXPECT_TRUE(is_lost(version));
  EXPECT_TRUE(scanner.reserved.empty());
}

TEST_F(Tickets, OneThatIsGivenUpStaysTakenInCaseItsResultComes) {
  const VersionRef version = expect(*pending.open({}));
  pending.give_up();
  judge.run();
  EXPECT_TRUE(is_lost(version));
  EXPECT_EQ(scanner.reserved.size(), 1);
}

}  // namespace
}  // namespace nanwatch::test
