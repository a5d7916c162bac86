// The escape rules, over roles and traits alone.
#include <gtest/gtest.h>

#include "tests/lineage/program.h"

namespace nanwatch {
namespace {

using State = Output::State;

Stats number(double value) {
  return {.numel = 4, .min = value, .max = value};
}

// An overflow in a gradient, which a loss scaler then checks.
void overflow_under_a_scaler(Program& program, const Stats& gradient) {
  program.compute("mm", {}, 0, gradient).site.phase = Phase::backward;
  program.observe(Work::Kind::compute, 0).traits.scaler_part = Traits::ScalerPart::checks_gradients;
}

TEST(Rules, AParameterMayPassThroughNanOnlyBeforeTraining) {
  for (const auto& [is_training, blamed] : {std::pair(false, ""), std::pair(true, "div")}) {
    Program program;
    Work& write = program.compute("div", {}, 0, kNan);
    write.outputs[0].state = State::parameter;
    write.site.after_backward = is_training;
    EXPECT_EQ(program.blamed(), blamed);
  }
}

TEST(Rules, RunningStatisticsNeverMay) {
  Program program;
  program.compute("exp", {}, 0, kInf);
  program.compute("norm", {0}, 1, kNan).outputs[0].state = State::running_statistics;
  EXPECT_EQ(program.blamed(), "exp");
  ASSERT_TRUE(program.escape);
  EXPECT_EQ(program.escape->rule, Rule::state);
  EXPECT_EQ(program.escape->state, State::running_statistics);
}

TEST(Rules, AParameterMayHoldAMaskUnlessAnOptimizerWroteIt) {
  for (const auto& [phase, blamed] : {std::pair(Phase::forward, ""), std::pair(Phase::optimizer, "fill")}) {
    Program program;
    Work& write = program.compute("fill", {}, 0, kMask);
    write.outputs[0].state = State::parameter;
    write.outputs[0].constants.neg_inf = true;
    write.site.after_backward = true;
    write.site.phase = phase;
    EXPECT_EQ(program.blamed(), blamed);
  }
}

TEST(Rules, ALossFunctionThatRefusesNanCountsAsTheLoss) {
  Program program;
  program.compute("log", {}, 0, kNan);
  program.observe(Work::Kind::decision, 0).traits.refuses_nan = true;
  EXPECT_EQ(program.blamed(), "log");
  ASSERT_TRUE(program.escape);
  EXPECT_EQ(program.escape->rule, Rule::loss);
  EXPECT_TRUE(program.escape->is_refused);
}

TEST(Rules, ACheckByTheUserBlamesEvenAMask) {
  Program program;
  program.compute("fill", {}, 0, kMask).outputs[0].constants.neg_inf = true;
  program.observe(Work::Kind::inspection, 0);
  EXPECT_EQ(program.blamed(), "fill");
}

TEST(Rules, AGradientThatTheScalerWillDiscardMayBeRankedAndIsNotListed) {
  Program program;
  overflow_under_a_scaler(program, kNan);
  program.observe(Work::Kind::decision, 0);
  EXPECT_EQ(program.blamed(), "");
  EXPECT_TRUE(program.sites().lingering.empty());
}

TEST(Rules, ASkippedStepIsAFindingOnlyOnceTheScaleCanFallNoFurther) {
  for (const auto& [scale, blamed] : {std::pair(2.0, ""), std::pair(1.0, "mm")}) {
    Program program;
    overflow_under_a_scaler(program, kInf);
    program.compute("scale", {}, 1, number(scale));
    program.compute("flag", {}, 2, number(1));
    Work& update = program.compute("update", {1, 2}, 3, kClean);
    update.traits = {.scaler_part = Traits::ScalerPart::updates_scale, .scaler = "SomeScaler"};
    update.inputs[0].role = Input::Role::scale;
    update.inputs[1].role = Input::Role::overflow_flag;
    EXPECT_EQ(program.blamed(), blamed);
    EXPECT_EQ(program.escape.value_or(Escape{}).scaler, scale == 1 ? "SomeScaler" : "");
  }
}

TEST(Rules, ANanThatAGradientFormulaMasksAgainIsNotListed) {
  for (const auto& [masking_run, listed] : {std::pair(1, 0), std::pair(2, 1)}) {
    Program program;
    program.compute("div", {}, 0, kNan).site.node_run = 1;
    program.compute("where", {0}, 1, kClean).site.node_run = masking_run;
    EXPECT_EQ(program.blamed(), "");
    EXPECT_EQ(program.sites().lingering.size(), listed);
  }
}

}  // namespace
}  // namespace nanwatch
