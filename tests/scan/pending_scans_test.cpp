#include "device/pending_scans.h"

#include "kernels/layout.h"
#include "lineage/ledger.h"
#include "tests/scan/gpu.h"

namespace nanwatch::test {
namespace {

class Pending : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (IsSkipped()) return;
    view = upload(dense_sample(DType::f32, 4, 0, Content::ordinary, random)).view;
    pending.emplace(scanner(), judge, timeline);
  }

  Ticket expect_scan() {
    const Ticket ticket = *pending->open({.range = view.span()});
    const auto work = std::make_shared<Work>();
    work->launches = 1;
    ++coverage.launches;
    ledger.write(work->outputs.emplace_back(Output{.view = view}));
    judge.submit(work);
    pending->expect(ticket, work, 0);
    pending->close(ticket);
    return ticket;
  }

  void launch(Ticket ticket, size_t times = 1) {
    const ScanRequest request{view, ticket};
    for (size_t time = 0; time < times; ++time)
      ASSERT_EQ(scanner().scan(stream, {&request, 1}, {.revocable = true}), 1);
    CU(cuStreamSynchronize, stream);
  }

  // As a graph does that is replayed faster than its results are read.
  void overflow_the_ring() {
    launch(reserve(), kernels::kRingRecords + 1);
    pending->collect(true);
  }

  static bool any(const PendingScans::Scan& /*scan*/) { return true; }

  Config config;
  Coverage coverage;
  Ledger ledger;
  Judge judge{config, coverage};
  Timeline timeline;
  View view;
  std::optional<PendingScans> pending;
};

TEST_F(Pending, AnOverflowLeavesAScanInFlightAwaitedAndALostOneUnchecked) {
  launch(expect_scan());
  const Ticket in_flight = expect_scan();
  overflow_the_ring();
  EXPECT_EQ(pending->awaited(), 2);

  launch(in_flight);
  pending->collect(true);
  pending->drop_lost(any);
  judge.run();
  EXPECT_FALSE(pending->awaits(any));
  EXPECT_EQ(coverage.checked, 1);
  EXPECT_EQ(coverage.unchecked(), 1);
}

TEST_F(Pending, AScanThatIsNotYetExpectedCanBeRevoked) {
  const Ticket ticket = *pending->open({.range = view.span()});
  EXPECT_TRUE(pending->revoke(any));
  launch(ticket);
  const std::vector<ScanResult> seen = results();
  ASSERT_EQ(seen.size(), 1);
  EXPECT_TRUE(seen.front().revoked);
  pending->close(ticket);
}

TEST_F(Pending, AScanThatMayHaveBeenOvertakenVouchesForNothing) {
  const Ticket ticket = expect_scan();
  pending->distrust(ticket);
  launch(ticket);
  pending->collect(true);
  judge.run();
  EXPECT_EQ(pending->awaited(), 0);
  EXPECT_EQ(coverage.checked, 0);
}

}  // namespace
}  // namespace nanwatch::test
