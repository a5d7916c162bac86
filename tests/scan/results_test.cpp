#include <map>
#include <thread>

#include "kernels/layout.h"
#include "tests/scan/gpu.h"

namespace nanwatch::test {
namespace {

class Results : public GpuTest {
 protected:
  Sample small = dense_sample(DType::f32, 1, 0, Content::ordinary, random);
};

TEST_F(Results, ComeInStreamOrder) {
  std::vector<ScanRequest> requests(50, upload(small));
  for (ScanRequest& request : requests) {
    request.ticket = reserve();
    ASSERT_EQ(scanner().scan(stream, {&request, 1}, {}), 1);
  }
  const std::vector<ScanResult> all = results();
  ASSERT_EQ(all.size(), requests.size());
  for (size_t i = 0; i < all.size(); ++i) EXPECT_EQ(all[i].ticket, requests[i].ticket);
}

TEST_F(Results, AReplayReportsAgainWithTheNextRun) {
  Sample sample = dense_sample(DType::bf16, 40'000, 0, Content::ordinary, random);
  const ScanRequest request = upload(sample);
  CUgraphExec graph =
      capture([&] { EXPECT_EQ(scanner().scan(stream, {&request, 1}, {.revocable = true}), 1); });
  EXPECT_TRUE(results().empty());
  for (uint32_t run = 0; run < 3; ++run) {
    fill(sample, Content::few_specials, random);
    overwrite(request, sample);
    CU(cuGraphLaunch, graph, stream);
    const std::vector<ScanResult> all = results();
    ASSERT_EQ(all.size(), 1);
    EXPECT_EQ(all[0].run, run);
    expect_stats(all[0].stats, sample);
  }
}

TEST_F(Results, ARevokedScanReadsNothingAndReportsOnce) {
  for (const uint64_t numel : {3, 3000, 300'000}) {
    CUdeviceptr buffer = 0;
    CU(cuMemAlloc, &buffer, numel * 4);
    const ScanRequest requests[] = {{View::dense(buffer, DType::f32, numel), reserve()}, upload(small)};
    CUgraphExec graph = capture([&] { EXPECT_EQ(scanner().scan(stream, requests, {.revocable = true}), 2); });
    scanner().revoke(requests[0].ticket);
    CU(cuMemFree, buffer);
    CU(cuGraphLaunch, graph, stream);
    const std::vector<ScanResult> all = results();
    ASSERT_EQ(all.size(), 2);
    for (const ScanResult& result : all) EXPECT_EQ(result.revoked, result.ticket == requests[0].ticket);
  }
}

TEST_F(Results, ScansInGraphsCanBeSwitchedOffAndOn) {
  const ScanRequest request = upload(small);
  CUgraphExec graph = capture(
      [&] { EXPECT_EQ(scanner().scan(stream, {&request, 1}, {.revocable = true, .is_in_graph = true}), 1); });
  for (const bool are_on : {true, false, true, false}) {
    scanner().switch_graphs(stream, are_on);
    CU(cuGraphLaunch, graph, stream);
  }
  ASSERT_EQ(scanner().scan(stream, {&request, 1}, {.revocable = true}), 1);
  std::vector<bool> revoked;
  for (const ScanResult& result : results()) revoked.push_back(result.revoked);
  EXPECT_EQ(revoked, (std::vector{false, true, false, true, false}));
}

TEST_F(Results, AReusedTicketOwesNothingToItsPast) {
  const ScanRequest request = upload(small);
  scan(request);
  const ScanRequest unmapped{View::dense(0x1000, DType::f32, 4), request.ticket};
  CUgraphExec old_graph =
      capture([&] { EXPECT_EQ(scanner().scan(stream, {&unmapped, 1}, {.revocable = true}), 1); });
  scanner().release(request.ticket);
  for (uint32_t i = 0; i < kernels::kTickets; ++i) reserve();
  EXPECT_FALSE(scanner().reserve());

  CU(cuGraphLaunch, old_graph, stream);
  ASSERT_EQ(scanner().scan(stream, {&request, 1}, {.revocable = true}), 1);
  const std::vector<ScanResult> all = results();
  ASSERT_EQ(all.size(), 1);
  EXPECT_EQ(all[0].run, 0);
  EXPECT_FALSE(all[0].revoked);
}

TEST_F(Results, EveryTicketFitsInTheRingAndMoreIsKnownToBeLost) {
  std::vector<ScanRequest> requests(kernels::kTickets, upload(small));
  for (size_t i = 1; i < requests.size(); ++i) requests[i].ticket = reserve();
  ASSERT_EQ(scanner().scan(stream, requests, {}), requests.size());
  EXPECT_EQ(results().size(), requests.size());

  ASSERT_EQ(scanner().scan(stream, requests, {}), requests.size());
  ASSERT_EQ(scanner().scan(stream, std::span(requests).first(100), {}), 100);
  CU(cuStreamSynchronize, stream);
  std::vector<ScanResult> survivors;
  EXPECT_FALSE(scanner().poll(survivors, true));
  EXPECT_EQ(survivors.size(), kernels::kRingRecords);
  expect_stats(scan(requests[0]), small);
}

TEST_F(Results, ThreadsOnTheirOwnStreamsEachGetTheirs) {
  constexpr int kScans = 200;
  const Sample sample = dense_sample(DType::f16, 50, 2, Content::few_specials, random);
  const View view = upload(sample).view;
  std::vector<ScanResult> seen[4];
  {
    std::vector<std::jthread> threads;
    for (std::vector<ScanResult>& own : seen) {
      std::vector<Ticket> tickets(kScans);
      for (Ticket& ticket : tickets) ticket = reserve();
      threads.emplace_back([&own, view, tickets, queue = make_stream()] {
        CU(cuCtxSetCurrent, context());
        for (int i = 0; i < kScans; ++i) {
          const ScanRequest request{view, tickets[i]};
          EXPECT_EQ(scanner().scan(queue, {&request, 1}, {}), 1);
          EXPECT_TRUE(scanner().poll(own, i % 2 == 0));
        }
        CU(cuStreamSynchronize, queue);
        EXPECT_TRUE(scanner().poll(own, true));
      });
    }
  }
  std::map<Ticket, int> counts;
  for (const std::vector<ScanResult>& own : seen) {
    for (const ScanResult& result : own) {
      EXPECT_EQ(++counts[result.ticket], 1);
      expect_stats(result.stats, sample);
    }
  }
  EXPECT_EQ(counts.size(), std::size(seen) * kScans);
}

}  // namespace
}  // namespace nanwatch::test
