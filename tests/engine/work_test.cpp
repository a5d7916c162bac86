#include "engine/launches.h"
#include "tests/engine/engine_fixture.h"

namespace nanwatch::test {
namespace {

using Scopes = EngineTest;

TEST_F(Scopes, ANanIsBlamedOnItsBirthOnceTheProgramWaits) {
  start();
  run({"log", 0, NAN});
  run({"mul", 1, NAN, 0});
  use_as_loss(1);
  EXPECT_FALSE(engine->results().judge_finished_work());

  synchronise();
  EXPECT_EQ(process.stops, 1);
  EXPECT_THAT(headline(), testing::EndsWith(": log"));
}

TEST_F(Scopes, AnInputIsScannedOnlyWhileItsVersionIsUnknown) {
  start();
  run({"first", 1, 1, 0});
  run({"second", 2, 1, 0});
  run({"third", 3, 1, 2});
  engine->launches().note_unchecked(stream(), site_of("opaque"), "it is opaque", 0);
  run({"fourth", 4, 1, 2});
  synchronise();
  EXPECT_THAT(scanner->views_read,
              ElementsAre(buffer(0), buffer(1), buffer(2), buffer(3), buffer(2), buffer(4)));
  EXPECT_EQ(coverage().checked, 4);
  EXPECT_EQ(process.stops, 0);
}

TEST_F(Scopes, WorkOnTheCpuTakesTheSameCallsAndNoScanner) {
  start();
  WorkScope scope = engine->begin(StreamRef::cpu(), site_of("log"));
  scope.work().inputs.push_back({.view = buffer(0)});
  scope.start();
  memory[1].fill(NAN);
  scope.work().outputs.push_back({.view = buffer(1)});
  scope.end();
  EXPECT_EQ(process.stops, 0);

  engine->observe(StreamRef::cpu(), {Work::Kind::loss, site_of("backward"), {{.view = buffer(1)}}});
  EXPECT_EQ(process.stops, 1);
  EXPECT_THAT(headline(), testing::EndsWith(": log"));
  EXPECT_THAT(scanner->launch_sizes, IsEmpty());
}

TEST_F(Scopes, AnOutputThatHasNoTicketIsCountedAsUnchecked) {
  start();
  scanner->capacity = 1;
  run({"first", 0, 1});
  run({"second", 1, NAN});
  synchronise();
  EXPECT_EQ(coverage().checked, 1);
  EXPECT_EQ(coverage().commonest_gaps(1).at(0).first.op, "second");
}

TEST_F(Scopes, MemoryThatHasGoneIsNeverScanned) {
  start();
  engine->memory().retire(all_memory());
  run({"late", 1, 1, 0});
  synchronise();
  EXPECT_THAT(scanner->views_read, IsEmpty());
  EXPECT_EQ(coverage().unchecked(), 1);
}

TEST_F(Scopes, AnOperatorThatEndsOnAnUnknownStreamIsUnchecked) {
  start();
  WorkScope scope = engine->begin(stream(), site_of("forked"));
  scope.start();
  scope.note_use_of(stream(kOtherStream));
  scope.note_launch(stream(kOtherStream), "kernel");
  scope.work().outputs.push_back({.view = buffer(0)});
  ASSERT_TRUE(scope.has_used_other_streams());
  scope.end_on(std::nullopt);
  synchronise();
  EXPECT_THAT(scanner->views_read, IsEmpty());
  EXPECT_EQ(coverage().commonest_gaps(1).at(0).first.why, "its work ended on another stream");
}

TEST_F(Scopes, WhatASkippedKernelMakesIsExcused) {
  start({.skipped_ops = {"fill"}});
  run({"log", 0, NAN});
  use_as_loss(0);
  synchronise();
  EXPECT_EQ(coverage().checked, 1);
  EXPECT_EQ(process.stops, 0);
}

TEST_F(Scopes, TheStepMarkerMovesTheWindowAndTheSamples) {
  start({.steps = {1, 3}, .every = 2, .step_marker = "fill"});
  std::vector<std::pair<bool, bool>> checking;
  for (int step = 0; step < 5; ++step) {
    checking.emplace_back(engine->is_checking(), engine->is_checking_all());
    run({"step", 0, 1});
  }
  EXPECT_EQ(checking,
            (decltype(checking){{false, false}, {true, false}, {true, true}, {true, false}, {false, false}}));
}

struct NamingAdapter final : Adapter {
  explicit NamingAdapter(std::string_view name) : name(name) {}

  bool is_in_operator() override { return is_running; }

  bool annotate(Selection&, WorkSite& site) override {
    site.op = name;
    ++annotations;
    return false;
  }

  std::string_view name;
  bool is_running = false;
  int annotations = 0;
};

TEST_F(Scopes, EveryAdapterAnnotatesAndTheOneInAnOperatorHasTheLastWord) {
  NamingAdapter first("first");
  NamingAdapter second("second");
  Adapter* const both[] = {&first, &second};
  start({}, both);
  EXPECT_EQ(engine->sites().running_operator(), nullptr);
  second.is_running = true;
  EXPECT_EQ(engine->sites().here(0).op, "second");
  first.is_running = true;
  EXPECT_EQ(engine->sites().here(0).op, "first");
  EXPECT_EQ(engine->sites().running_operator(), &first);
  EXPECT_EQ(std::pair(first.annotations, second.annotations), std::pair(2, 2));
}

}  // namespace
}  // namespace nanwatch::test
