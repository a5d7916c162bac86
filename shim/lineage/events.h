// What the judge has to tell.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "config/rules.h"
#include "lineage/work.h"

namespace nanwatch {

struct Escape {
  Rule rule = Rule::host;
  WorkSite site;
  Output::State state = Output::State::none;  // for the state rule: of which kind
  std::optional<View> view;                   // for that and the checkpoint rule: the tensor
  bool is_refused = false;                    // for the loss rule: by a loss function that asserts
  std::string_view scaler;                    // for the scale rule: what the framework calls its loss scaler
};

// Why an escape is only worth a warning. A wrong stop kills a job, and a warning tells the same story.
enum class Doubt : uint8_t {
  none,
  by_rule,           // its rule never stops
  by_option,         // --rule says so
  trainer_may_skip,  // the host may have read it in order to skip a step
  unused_loss,       // the same before the first backward pass, if one follows
  host_tests_it,     // the code that reads it deals with NaN or Inf
  was_tested,        // the program has tested for it, or put it there
  may_be_literal,    // the same Inf is also stored on purpose
  may_be_mask,
  only_inf,
  not_yet_used,
  unsampled,      // what would show that it was meant may have gone unseen
  scaler_skips,   // a step, for a reason that has nothing to do with the scale
  follows_raise,  // damage to state, which lasts when the program catches the error of an earlier finding
};

// The first birth at a site.
struct Born {
  BirthRef birth;
};

// A birth that may be to blame: it escaped, or --stop-on asks for it sooner.
struct Finding {
  Taint taint;
  std::optional<Escape> escape;
  Doubt doubt = Doubt::none;
  std::vector<BirthRef> others;  // born apart, and merged with it on the way

  Verdict verdict() const { return doubt == Doubt::none ? Verdict::stop : Verdict::warn; }
};

// The findings of one piece of work, most suspect first. At most one of them is told.
struct Charge {
  std::vector<Finding> findings;
};

// The statistics of one output, for the modes that log them.
struct Measured {
  WorkSite site;
  int output_number = 0;
  DType dtype = DType::f32;
  Stats stats;
  BirthRef birth;  // of its likeliest taint, if it has one
};

using LineageEvent = std::variant<Born, Charge, Measured>;

// How often an operator or a kernel has given its first output in one type.
struct OperatorCalls {
  std::string_view op;
  std::string_view kernel;
  DType dtype = DType::f32;
  uint64_t calls = 0;
};

// How often something has happened, and in which steps.
struct Tally {
  static constexpr size_t kStepsKept = 20;

  uint64_t count = 0;
  uint64_t first_step = 0;
  uint64_t last_step = 0;
  std::vector<uint64_t> steps;  // the first few, in order

  void add(uint64_t step);
  void add(const Tally& other);
};

// The births at one site.
struct SiteBirths {
  BirthRef first;
  Tally tally;
  bool is_routine = false;  // such as masks and what a loss scaler discards, which are not worth listing
};

}  // namespace nanwatch
