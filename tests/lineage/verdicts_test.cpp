// Stop, warn or keep quiet: evidence of intent, lasting state, and the user's last word.
#include <gtest/gtest.h>

#include "tests/lineage/program.h"

namespace nanwatch {
namespace {

using Use = Traits::Use;

Work& use(Program& program, Use how, int input) {
  Work& work = program.observe(Work::Kind::compute, input);
  work.traits.use = how;
  return work;
}

void upload_a_nan(Program& program, int buffer) {
  program.compute("upload", {}, buffer, kNan).kind = Work::Kind::upload;
}

std::string_view blamed_for_state(Program& program, Output::State state, int buffer,
                                  bool is_last_look = false) {
  EXPECT_EQ(program.blamed(), "");
  const View view = Program::buffer(buffer);
  program.judge.judge_state({view, false, state}, program.ledger.known(view)->taints, is_last_look);
  return program.blamed();
}

TEST(Verdicts, ANanThatIsCastStopsUnlessItWasTestedFirst) {
  for (const bool is_tested : {false, true}) {
    Program program;
    program.compute("div", {}, 0, kNan);
    if (is_tested) use(program, Use::tests, 0);
    use(program, Use::casts_to_integer, 0);
    EXPECT_EQ(program.blamed(), is_tested ? "" : "div");
    EXPECT_EQ(program.warnings.size(), is_tested);
  }
}

TEST(Verdicts, ATestCountsIfItComesSoonAfterTheCast) {
  for (const int works_between : {0, 3, 4}) {
    Program program;
    program.compute("div", {}, 0, kNan);
    use(program, Use::casts_to_integer, 0);
    for (int work = 0; work < works_between; ++work) use(program, Use::moves, 0);
    use(program, Use::tests, 0);
    EXPECT_EQ(program.blamed(), works_between < 4 ? "" : "div");
    EXPECT_EQ(program.warnings.size(), works_between < 4);
  }
}

TEST(Verdicts, AMissingValueIsServedOnlyOnceItHasSpoiltOthers) {
  for (const auto& [how, warnings] :
       {std::pair(Use::moves, 0), std::pair(Use::computes, 1), std::pair(Use::tests, 0)}) {
    Program program;
    upload_a_nan(program, 0);
    program.compute("next", {0}, 1, kNan).traits.use = how;
    program.observe(Work::Kind::download, 1);
    EXPECT_EQ(program.blamed(), "");
    EXPECT_EQ(program.warnings.size(), warnings);
    EXPECT_EQ(program.sites().lingering.size(), 1 - warnings);
  }
}

TEST(Verdicts, AFiniteMaskMayOverflowButItsNanMayNot) {
  for (const double depth : {3.4028234663852886e38, 1e30, 2.5e30}) {
    for (const bool turns_nan : {false, true}) {
      Program program;
      program.compute("fill", {}, 0, Stats{.numel = 4, .min = -depth, .max = 1});
      program.compute("mul", {0}, 1, kMask);
      program.compute("softmax", {1}, 2, turns_nan ? kNan : kMask);
      program.observe(Work::Kind::download, 2);
      EXPECT_EQ(program.blamed(), turns_nan || depth == 2.5e30 ? "mul" : "") << depth;
    }
  }
}

TEST(Verdicts, OnlyAFullSortSetsANanAsideAndOnlyOneThatWasPutThere) {
  for (const auto& [how, is_constant, blamed] :
       {std::tuple(Use::sorts, true, ""), std::tuple(Use::sorts, false, "make"),
        std::tuple(Use::computes, true, "make")}) {
    Program program;
    program.compute("make", {}, 0, kNan).outputs[0].constants.nan = is_constant;
    program.observe(Work::Kind::decision, 0).traits.use = how;
    EXPECT_EQ(program.blamed(), blamed);
  }
}

TEST(Verdicts, AnUploadedNanInAParameterCountsOnceItIsUsedOrLoaded) {
  Program unused;
  upload_a_nan(unused, 0);
  EXPECT_EQ(blamed_for_state(unused, Output::State::parameter, 0), "");
  EXPECT_EQ(blamed_for_state(unused, Output::State::parameter, 0, true), "");
  EXPECT_EQ(unused.warnings, std::vector{Doubt::not_yet_used});

  Program used;
  upload_a_nan(used, 0);
  used.compute("mm", {0}, 1, kNan);
  EXPECT_EQ(blamed_for_state(used, Output::State::buffer, 0), "");
  EXPECT_EQ(blamed_for_state(used, Output::State::parameter, 0), "upload");
  // Or --raise would come again at every wait, while the program restores its weights.
  used.verdicts->resume();
  EXPECT_EQ(blamed_for_state(used, Output::State::parameter, 0), "");
}

TEST(Verdicts, AnExcusedBirthDoesNotHideAnother) {
  Program program;
  program.config.suppressions = {{"log"}};
  program.compute("log", {}, 0, kNan);
  program.compute("div", {}, 1, kNan);
  program.compute("add", {0, 1}, 2, kNan);
  program.observe(Work::Kind::loss, 2);
  EXPECT_EQ(program.blamed(), "div");
}

TEST(Verdicts, ASiteCountsItsBirthsAndNotTheirEscapes) {
  Program program;
  program.config.rules[static_cast<size_t>(Rule::host)] = Verdict::warn;
  for (uint64_t step = 5; step < 105; ++step) {
    program.compute("log", {}, 0, kNan).site.step = step;
    program.observe(Work::Kind::download, 0);
    program.observe(Work::Kind::download, 0);
  }
  EXPECT_EQ(program.blamed(), "");
  const SiteLists sites = program.sites();
  ASSERT_EQ(sites.told.size(), 1);
  const Tally& tally = sites.told.front().tally;
  EXPECT_EQ(std::tuple(tally.count, tally.first_step, tally.last_step, tally.steps.size()),
            std::tuple(100, 5, 104, Tally::kStepsKept));
  EXPECT_TRUE(sites.lingering.empty());
}

}  // namespace
}  // namespace nanwatch
