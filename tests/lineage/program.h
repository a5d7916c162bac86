// Drives the judge and the rules with made-up work and results.
#pragma once

#include <map>

#include "lineage/judge.h"
#include "lineage/ledger.h"
#include "verdicts/verdicts.h"

namespace nanwatch {

inline constexpr Stats kClean{.numel = 4};
inline constexpr Stats kNan{.numel = 4, .num_nan = 1};
inline constexpr Stats kInf{.numel = 4, .num_pos_inf = 1};
inline constexpr Stats kMask{.numel = 4, .num_neg_inf = 1};

// What an adapter would say of the few operators whose arithmetic matters here.
inline Traits traits_of(std::string_view op) {
  using Family = Traits::Family;
  if (op == "softmax") return {.family = Family::softmax, .is_fully_described = true};
  const std::map<std::string_view, Family> families{
      {"exp", Family::exponential}, {"log", Family::logarithm},     {"mul", Family::multiply},
      {"div", Family::divide},      {"reciprocal", Family::divide}, {"sub", Family::other}};
  const auto family = families.find(op);
  if (family == families.end()) return {.is_fully_described = true};
  return {
      .family = family->second, .is_fully_described = true, .is_pointwise = true, .has_addends = op == "sub"};
}

// A program of operators on numbered buffers, whose results are delivered when the test chooses.
struct Program {
  Config config;
  Coverage coverage;
  Ledger ledger;
  Judge judge{config, coverage};
  std::vector<std::pair<WorkRef, std::optional<Stats>>> results;

  static View buffer(int number) { return View::dense(0x1000 * (number + 1), DType::f32, 4); }

  WorkRef describe(std::string_view op, std::initializer_list<int> inputs) {
    auto work = std::make_shared<Work>(Work{.site = {.op = intern(op)}, .traits = traits_of(op)});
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
    results.clear();
    if (!verdicts) verdicts.emplace(config);
    judge.release_cast();
    for (const Telling& telling : verdicts->hear(judge.take_events())) {
      const auto* judgement = std::get_if<Judgement>(&telling);
      if (!judgement) continue;
      const Finding& finding = judgement->finding;
      if (finding.verdict() == Verdict::warn) {
        warnings.push_back(finding.doubt);
        continue;
      }
      escape = finding.escape;
      return finding.taint.birth->site.op;
    }
    return {};
  }

  // After blamed().
  SiteLists sites() { return verdicts->close(judge.births()); }

  std::optional<Verdicts> verdicts;  // made late, so that a test can change the settings first
  std::vector<Doubt> warnings;
  std::vector<WorkRef> observers;
  std::optional<Escape> escape;  // of what blamed() found
};

}  // namespace nanwatch
