#include "lineage/judge.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "lineage/ledger.h"

namespace nanwatch {
namespace {

constexpr Stats kClean{.numel = 4};
constexpr Stats kNan{.numel = 4, .num_nan = 1};
constexpr Stats kInf{.numel = 4, .num_pos_inf = 1};
constexpr Stats kMask{.numel = 4, .num_neg_inf = 1};

// A program of operators on numbered buffers, whose results are delivered when the test chooses.
struct Program {
  Config config;
  Coverage coverage;
  Ledger ledger;
  Judge judge{config, coverage};
  std::vector<std::pair<WorkRef, std::optional<Stats>>> results;

  static View buffer(int number) { return View::dense(0x1000 * (number + 1), DType::f32, 4); }

  WorkRef describe(std::string_view op, std::initializer_list<int> inputs) {
    auto work = std::make_shared<Work>(Work{.site = {.op = intern(op)}, .traits = traits_of(op, "")});
    for (const int input : inputs)
      work->inputs.push_back({.view = buffer(input), .version = ledger.known(buffer(input))});
    return work;
  }

  Work& compute(std::string_view op, std::initializer_list<int> inputs, int output,
                std::optional<Stats> stats) {
    const WorkRef work = describe(op, inputs);
    work->launches = 1;
    ++coverage.launches;
    ledger.write(work->outputs.emplace_back(Output{.view = buffer(output)}));
    judge.submit(work);
    return *results.emplace_back(work, stats).first;
  }

  Work& observe(Work::Kind kind, int input) {
    const WorkRef work = describe("observer", {input});
    work->kind = kind;
    judge.submit(work);
    observers.push_back(work);
    return *work;
  }

  // The operator that is blamed, or nothing.
  std::string_view blamed() {
    for (const auto& [work, stats] : results) {
      judge.deliver(work, 0, stats);
      judge.run();
    }
    for (const LineageEvent& event : judge.take_events()) {
      const auto* finding = std::get_if<Finding>(&event);
      if (finding && !finding->is_warning) return finding->taint.birth->site.op;
    }
    return {};
  }

  std::vector<WorkRef> observers;
};

TEST(Judge, BlamesTheBirthInWhateverOrderResultsCome) {
  std::array order{0, 1, 2, 3};
  do {
    Program program;
    program.compute("aten::ones", {}, 0, kClean);
    program.compute("aten::exp", {0}, 1, kInf);
    program.compute("aten::sub", {1, 1}, 0, kNan);
    program.compute("aten::zeros", {}, 1, kClean);
    program.observe(Work::Kind::download, 0);
    const auto in_order = program.results;
    for (size_t number = 0; number < order.size(); ++number)
      program.results[number] = in_order[order[number]];
    EXPECT_EQ(program.blamed(), "aten::exp");
  } while (std::ranges::next_permutation(order).found);
}

TEST(Judge, AnAddressThatIsReusedForgetsItsNan) {
  Program program;
  program.compute("aten::log", {}, 0, kNan);
  program.compute("aten::ones", {}, 0, kClean);
  program.observe(Work::Kind::download, 0);
  EXPECT_EQ(program.blamed(), "");
  EXPECT_EQ(program.judge.lingering().size(), 1);
}

TEST(Judge, ACopyCarriesItsValueAlong) {
  Program program;
  program.compute("aten::log", {}, 0, kNan);
  program.ledger.copy(Program::buffer(0).span(), Program::buffer(1).address);
  program.compute("aten::ones", {}, 0, kClean);
  program.observe(Work::Kind::download, 1);
  EXPECT_EQ(program.blamed(), "aten::log");
}

TEST(Judge, AMaskIsNeverBlamed) {
  Program program;
  program.compute("aten::fill_", {}, 0, kMask).outputs[0].constants.neg_inf = true;
  program.observe(Work::Kind::download, 0);
  program.compute("aten::_softmax", {0}, 1, kNan);
  program.observe(Work::Kind::loss, 1);
  EXPECT_EQ(program.blamed(), "aten::_softmax");
}

TEST(Judge, WhatASkippedOperatorMakesIsExcusedWhereverItGoes) {
  Program program;
  program.compute("aten::log", {}, 0, kNan).site.left_out = true;
  program.compute("aten::mul", {0}, 1, kNan);
  program.observe(Work::Kind::loss, 1);
  EXPECT_EQ(program.blamed(), "");
}

TEST(Judge, OnceTrainingHasBegunTheHostIsOnlyWarned) {
  Program program;
  program.compute("aten::log", {}, 0, kNan);
  program.observe(Work::Kind::download, 0).site.after_backward = true;
  EXPECT_EQ(program.blamed(), "");
  EXPECT_FALSE(program.judge.wants_stop());
}

TEST(Judge, OnlyANanSpoilsADecision) {
  for (const auto& [stats, blamed] : {std::pair(kInf, ""), std::pair(kNan, "aten::div")}) {
    Program program;
    program.compute("aten::div", {}, 0, stats);
    program.observe(Work::Kind::decision, 0);
    EXPECT_EQ(program.blamed(), blamed);
  }
}

TEST(Judge, AnOverflowMayBeDividedByOnlyIfItCameFromExp) {
  for (const auto& [op, blamed] : {std::pair("aten::exp", ""), std::pair("aten::mm", "aten::mm")}) {
    Program program;
    program.compute(op, {}, 0, kInf);
    program.compute("aten::reciprocal", {0}, 1, kClean).inputs[0].role = Input::Role::divisor;
    EXPECT_EQ(program.blamed(), blamed);
  }
}

TEST(Judge, ALostResultIsUnknownAndNeverClean) {
  Program program;
  program.compute("aten::log", {}, 0, std::nullopt);
  program.compute("aten::ones", {}, 1, kClean);
  EXPECT_EQ(program.blamed(), "");
  EXPECT_EQ(program.coverage.unchecked(), 1);
  EXPECT_EQ(program.ledger.known(Program::buffer(0)), nullptr);
}

}  // namespace
}  // namespace nanwatch
