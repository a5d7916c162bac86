#include "tests/engine/engine_fixture.h"

namespace nanwatch::test {
namespace {

class Batch : public EngineTest {
 protected:
  Batch() { start(); }

  void run_batched(int output, float value, CUstream on = kStream) {
    run({.op = "batched", .output = output, .value = value, .is_batched = true, .stream = on});
  }

  // Whether the first scan to run saw a NaN.
  bool first_scan_saw_nan() {
    device.run();
    return scanner->ring.at(0).stats.num_nan > 0;
  }
};

TEST_F(Batch, SixteenScansTakeOneLaunch) {
  for (int number = 0; number < 20; ++number) run_batched(number, 1);
  EXPECT_THAT(scanner->launch_sizes, ElementsAre(16));
  synchronise();
  EXPECT_THAT(scanner->launch_sizes, ElementsAre(16, 4));
  EXPECT_EQ(coverage().checked, 20);
}

TEST_F(Batch, IsLaunchedBeforeACallThatCouldOvertakeIt) {
  run_batched(0, NAN);
  FakeCall(*engine, Order::flush, [&] { device.enqueue(filling(0, 1)); }).forward();
  EXPECT_TRUE(first_scan_saw_nan());
}

TEST_F(Batch, WaitsThroughACallThatCannot) {
  run_batched(0, NAN);
  FakeCall(*engine, Order::none, [] {}).forward();
  EXPECT_THAT(scanner->launch_sizes, IsEmpty());
}

TEST_F(Batch, IsLaunchedBeforeBatchedWorkOverwritesItsMemory) {
  run_batched(0, NAN);
  run_batched(0, 1);
  EXPECT_TRUE(first_scan_saw_nan());
}

TEST_F(Batch, IsLaunchedBeforeWorkThatIsNotBatched) {
  run_batched(0, NAN);
  run({"unbatched", 0, 1});
  EXPECT_TRUE(first_scan_saw_nan());
}

TEST_F(Batch, IsLaunchedBeforeTheNextWorkOnceItsBlockHasBeenHandedOutAgain) {
  run_batched(0, 1);
  engine->memory().remove_block(buffer(0).span());
  engine->memory().add_block(buffer(0).span(), {}, {});
  run_batched(1, 1);
  EXPECT_THAT(scanner->launch_sizes, ElementsAre(1));
}

TEST_F(Batch, IsLaunchedBeforeWorkOnAnotherStreamAndAtTheEndOfAStep) {
  run_batched(0, 1);
  run_batched(1, 1, kOtherStream);
  EXPECT_THAT(scanner->launch_sizes, ElementsAre(1));
  engine->end_step();
  EXPECT_THAT(scanner->launch_sizes, ElementsAre(1, 1));
}

TEST_F(Batch, TakesNoMemoryWhoseReuseWouldGoUnseen) {
  engine->memory().remove_block(buffer(0).span());
  run_batched(0, 1);
  EXPECT_THAT(scanner->launch_sizes, ElementsAre(1));
}

TEST_F(Batch, AFreeWaitsForItsScans) {
  run_batched(0, 1);
  scanner->runs_when_polled = true;
  engine->memory().retire(all_memory());
  EXPECT_THAT(scanner->views_read, ElementsAre(buffer(0)));
  EXPECT_EQ(coverage().checked, 1);
}

TEST_F(Batch, OnlyForwardMakesTheRealCallAndOnlyOnce) {
  int calls = 0;
  FakeCall call(*engine, Order::none, [&] { ++calls; });
  EXPECT_THROW(call.succeeded(), std::bad_optional_access);
  EXPECT_EQ(calls, 0);
  EXPECT_TRUE(call.forward() && call.forward() && call.succeeded());
  EXPECT_EQ(calls, 1);
}

}  // namespace
}  // namespace nanwatch::test
