#include "engine/graphs.h"
#include "tests/engine/engine_fixture.h"

namespace nanwatch::test {
namespace {

// A graph of one operator, whose output is the loss.
class Graph : public EngineTest {
 protected:
  static inline const auto kGraph = reinterpret_cast<CUgraph>(0x40);
  static inline const auto kExecutable = reinterpret_cast<CUgraphExec>(0x50);

  Graph() {
    Graphs& graphs = start().graphs();
    graphs.note_capture_begun();
    device.capture = &nodes;
    run({"log", 0, NAN});
    use_as_loss(0);
    device.capture = nullptr;
    graphs.keep_capture(kCaptureId, kGraph);
    graphs.note_capture_ended();
    graphs.note_executable(kExecutable, kGraph);
  }

  void launch() {
    engine->graphs().launch(kExecutable, stream(), site_of("cuGraphLaunch"), false, [&] {
      for (const FakeDevice::Job& node : nodes) device.enqueue(node);
      return true;
    });
    synchronise();
  }

  std::vector<FakeDevice::Job> nodes;
};

TEST_F(Graph, CountsAndIsJudgedOnlyWhenItIsLaunched) {
  synchronise();
  EXPECT_EQ(coverage().launches, 0);
  launch();
  EXPECT_EQ(coverage().checked, 1);
  EXPECT_EQ(process.stops, 1);
  EXPECT_THAT(headline(), testing::EndsWith(": log"));
}

TEST_F(Graph, ALaunchDuringAPauseLeavesNoResultForTheNext) {
  engine->pause();
  launch();
  engine->resume();
  nodes.front() = filling(0, 1);
  launch();
  EXPECT_EQ(process.stops, 0);
  EXPECT_EQ(std::pair(coverage().outside_window, coverage().checked), (std::pair<uint64_t, uint64_t>(1, 1)));
}

TEST_F(Graph, OnceEditedItIsUnchecked) {
  engine->graphs().note_edit(kExecutable);
  launch();
  EXPECT_EQ(process.stops, 0);
  EXPECT_EQ(coverage().commonest_gaps(1).at(0).first.why, "the graph was edited after its capture");
  EXPECT_THAT(scanner->views_read, IsEmpty());
}

TEST_F(Graph, ItsScansReadNothingOnceTheirMemoryIsFreed) {
  engine->memory().retire(all_memory());
  launch();
  EXPECT_THAT(scanner->views_read, IsEmpty());
  EXPECT_EQ(coverage().unchecked(), 1);
}

TEST_F(Graph, ItsTicketsGoWithItsLastHolder) {
  engine->graphs().forget(kGraph);
  EXPECT_EQ(scanner->reserved.size(), 2);  // one is its head
  engine->graphs().forget(kExecutable);
  EXPECT_THAT(scanner->reserved, IsEmpty());
}

}  // namespace
}  // namespace nanwatch::test
