// Scans that run only after an alarm, and those of a graph that keeps its results on the device.
#include <gmock/gmock.h>

#include "tests/scan/gpu.h"

namespace nanwatch::test {
namespace {

using Kind = ScanResult::Kind;
using testing::ElementsAre;
using testing::UnorderedElementsAre;

class Gates : public GpuTest {
 protected:
  // Enough for several blocks, with one value among ones.
  ScanRequest holding(float value, Sightings alarms = kSawAnything) {
    const ScanRequest request{View::dense(allocate(kElements * 4), DType::f32, kElements), reserve(), 0,
                              alarms};
    store(request, value);
    return request;
  }

  void store(const ScanRequest& request, float value) {
    std::vector<float> values(kElements, 1);
    values[kElements - 7] = value;
    CU(cuMemcpyHtoDAsync, request.view.address, values.data(), kElements * 4, stream);
    CU(cuStreamSynchronize, stream);
  }

  static ScanRequest gated(ScanRequest request, uint64_t gate = scanner().next_launch()) {
    request.gate = gate;
    return request;
  }

  static std::vector<Kind> kinds_of(const std::vector<ScanResult>& all) {
    std::vector<Kind> kinds(all.size());
    std::ranges::transform(all, kinds.begin(), &ScanResult::kind);
    return kinds;
  }

  std::vector<Kind> launch(const std::vector<ScanRequest>& requests) {
    EXPECT_EQ(scanner().scan(stream, requests, {}), requests.size());
    return kinds_of(results());
  }

  static constexpr uint64_t kElements = 30'000;
};

TEST_F(Gates, WithNoAlarmNothingIsRead) {
  const ScanRequest unmapped{View::dense(0x1000, DType::f32, 4), reserve()};
  const uint64_t before = scanner().bytes_scanned();
  EXPECT_THAT(launch({holding(65536), gated(unmapped), gated(holding(NAN))}),
              UnorderedElementsAre(Kind::published, Kind::skipped, Kind::skipped));
  EXPECT_EQ(scanner().bytes_scanned() - before, kElements * 4);
}

TEST_F(Gates, EachSightingOpensThemInItsOwnLaunchIfItIsArmed) {
  const std::pair<float, Sightings> cases[] = {{-65537, kSawLarge},
                                               {-INFINITY, kSawNegativeInf},
                                               {INFINITY, kSawNanOrPositiveInf},
                                               {NAN, kSawNanOrPositiveInf}};
  for (const auto& [value, sighting] : cases) {
    EXPECT_EQ(launch({holding(1), holding(value, sighting), gated(holding(1))}).back(), Kind::published);
    const Sightings others = kSawNonFinite & ~sighting;
    EXPECT_THAT(launch({holding(value, others), gated(holding(1))}), testing::Contains(Kind::skipped));
  }
}

TEST_F(Gates, AnAlarmOpensOnlyThoseThatRestOnItsLaunchOrAnEarlierOne) {
  const uint64_t before = scanner().next_launch();
  launch({holding(NAN)});
  EXPECT_THAT(launch({gated(holding(1))}), ElementsAre(Kind::skipped));
  EXPECT_THAT(launch({gated(holding(1), before)}), ElementsAre(Kind::published));
}

TEST_F(Gates, OnceOpenTheyAreScansLikeAnyOther) {
  std::vector<Sample> samples;
  std::vector<ScanRequest> requests(kernels::LargeBatch::kRegions + 1, holding(1));
  for (ScanRequest& request : requests) request.ticket = reserve();
  requests.front() = holding(NAN);
  const size_t first = requests.size();
  while (samples.size() < 60) {
    const Sample sample = random_sample(random);
    if (!Scanner::can_gate(sample.view)) continue;
    requests.push_back(gated(upload(samples.emplace_back(sample))));
  }
  ASSERT_EQ(scanner().scan(stream, requests, {}), requests.size());
  const std::vector<Stats> all = stats_of(requests);
  for (size_t number = 0; number < samples.size(); ++number)
    expect_stats(all[first + number], samples[number]);
}

// Its second scan is at a point of escape, and looks back at the first.
class Replays : public Gates {
 protected:
  void SetUp() override {
    Gates::SetUp();
    if (IsSkipped()) return;
    head = *scanner().reserve_for_graph();
    for (ScanRequest& request : requests) {
      request = holding(1, 0);
      request.ticket = *scanner().reserve_for_graph();
    }
    requests[1].is_at_escape = true;
    ScanRequest look_back = gated(requests[0]);
    look_back.place = reserve();
    const ScanOptions options{.revocable = true, .is_in_graph = true, .head = head};
    graph = capture([&] {
      EXPECT_EQ(scanner().scan(stream, {requests, 1}, options), 1);
      EXPECT_EQ(scanner().scan(stream, std::vector{requests[1], look_back}, options), 2);
    });
  }

  std::vector<ScanResult> replay(GraphMode mode, bool publishes_all = false) {
    EXPECT_TRUE(scanner().set_graph_mode(stream, head, mode));
    CU(cuGraphLaunch, graph, stream);
    const TicketRun runs[] = {{requests[0].ticket, 1}, {requests[1].ticket, 1}};
    if (mode >= GraphMode::keep) {
      EXPECT_TRUE(scanner().close_replay(stream, head, 7, runs, publishes_all));
    }
    return results();
  }

  Ticket head = 0;
  ScanRequest requests[2];
  CUgraphExec graph = nullptr;
};

TEST_F(Replays, ACleanOnePublishesOneRecord) {
  const std::vector<ScanResult> all = replay(GraphMode::keep);
  ASSERT_THAT(kinds_of(all), ElementsAre(Kind::closing));
  EXPECT_EQ(std::pair(all[0].ticket, all[0].run), std::pair(head, 7U));
  EXPECT_THAT(kinds_of(replay(GraphMode::keep, true)), ElementsAre(Kind::kept, Kind::kept, Kind::closing));
  EXPECT_THAT(kinds_of(replay(GraphMode::off)), ElementsAre());
  EXPECT_THAT(kinds_of(replay(GraphMode::publish)), ElementsAre(Kind::published, Kind::published));
}

TEST_F(Replays, ANanANewMaskOrGrowthBringsAllResults) {
  for (const float value : {NAN, NAN, -INFINITY, 1.0f, 1000.0f, 3000.0f}) {
    store(requests[0], value);
    const std::vector<ScanResult> all = replay(GraphMode::keep);
    ASSERT_EQ(all.size(), value == 1 ? 1 : 3) << value;
    const auto other = std::ranges::find(all, requests[1].ticket, &ScanResult::ticket);
    EXPECT_TRUE(value == 1 || (other->stats.max == 1 && other->stats.numel == kElements));
  }
  EXPECT_EQ(replay(GraphMode::keep).size(), 1);
}

TEST_F(Replays, GrowthIsNewsOnlyAtTwiceWhatWasLastTold) {
  std::vector<size_t> records;
  for (const float value : {1000.0f, 1.0f, 1000.0f, 1500.0f, 2200.0f}) {
    store(requests[0], value);
    records.push_back(replay(GraphMode::keep).size());
  }
  EXPECT_THAT(records, ElementsAre(3, 1, 1, 1, 3));
}

TEST_F(Replays, AMaskThatWasThereBeforeBringsOnlyItsOwn) {
  store(requests[0], -INFINITY);
  replay(GraphMode::keep);
  const std::vector<ScanResult> all = replay(GraphMode::keep);
  ASSERT_EQ(all.size(), 2);
  EXPECT_EQ(all[0].stats.num_neg_inf, 1);
}

TEST_F(Replays, BetweenSamplesOnlyAnEscapeIsScannedUntilItSeesSomething) {
  store(requests[0], NAN);
  EXPECT_THAT(kinds_of(replay(GraphMode::keep_escapes, true)), ElementsAre(Kind::kept, Kind::closing));
  store(requests[1], NAN);
  const std::vector<ScanResult> all = replay(GraphMode::keep_escapes);
  ASSERT_EQ(all.size(), 3);
  EXPECT_EQ(std::pair(all[1].ticket, all[1].stats.num_nan), std::pair(requests[0].ticket, uint64_t{1}));
}

TEST_F(Gates, GraphsGetMoreTicketsAsTheyNeedThem) {
  std::vector<Ticket> tickets;
  while (tickets.size() < size_t{3} * kernels::kPageTickets) {
    scanner().make_room_for_graphs();
    tickets.push_back(scanner().reserve_for_graph().value());
  }
  ScanRequest request = holding(INFINITY, 0);
  request.ticket = tickets.back();
  EXPECT_EQ(scan(request).num_pos_inf, 1);
  for (const Ticket ticket : tickets) scanner().release(ticket);
  EXPECT_EQ(scanner().reserve_for_graph(), tickets.front());
}

}  // namespace
}  // namespace nanwatch::test
