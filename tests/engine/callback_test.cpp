// What the engine does inside a CUPTI callback, where it may call no CUDA.
#include "engine/failed_calls.h"
#include "tests/engine/engine_fixture.h"

namespace nanwatch::test {
namespace {

using InACallback = EngineTest;

TEST_F(InACallback, NothingReachesTheDriverAndWaitingScansCountAsLost) {
  start();
  run({.op = "batched", .is_batched = true});
  driver_calls = 0;
  {
    const NoCudaCalls forbidden;
    EXPECT_FALSE(stream().is_known());
    engine->streams().reserve_scanner(kContext);
    engine->failed_calls().probe_for_fault("cuFake");
    engine->end_step();
    engine->memory().retire(all_memory());
    EXPECT_EQ(driver_calls, 0);
  }
  synchronise();
  EXPECT_GT(driver_calls, 0);
  EXPECT_THAT(scanner->views_read, IsEmpty());
  EXPECT_EQ(coverage().commonest_gaps(1).at(0).first.why, "its scan gave no result");
  EXPECT_THAT(scanner->reserved, IsEmpty());
}

TEST_F(InACallback, AFindingWaitsForTheNextChanceToStop) {
  start();
  run({"log", 0, NAN});
  use_as_loss(0);
  device.run();
  {
    const NoCudaCalls forbidden;
    engine->waits().on_work_done();
  }
  EXPECT_EQ(process.stops, 0);
  engine->waits().on_work_done();
  EXPECT_EQ(process.stops, 1);
}

}  // namespace
}  // namespace nanwatch::test
