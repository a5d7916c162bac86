// The events about a NaN or an Inf: its birth, and the finding that it did harm. See event.h.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lineage/events.h"
#include "report/explanation.h"
#include "report/logged_operation.h"

namespace nanwatch {

struct LoggedTensor {
  std::string name;   // of the argument, for an input; for an output that is lasting state, its own
  std::string dtype;  // as NumPy spells it
  uint64_t numel = 0;
  std::optional<std::vector<uint64_t>> shape;

  // The rest is what its scan found. If it was not scanned, there is no min, max or mean.
  std::optional<double> min;
  std::optional<double> max;
  std::optional<double> mean;
  std::optional<uint64_t> num_scanned;  // if the scan covered more than this view of the buffer
  uint64_t num_nan = 0;
  uint64_t num_inf = 0;  // of either sign
  uint64_t num_neg_inf = 0;
  uint64_t num_zero = 0;
  bool is_inferred = false;  // to be finite, from the scans of what it was made from
};

struct SampleRange {
  uint64_t first = 0;
  uint64_t last = 0;
};

// Counted from 0, along the output's first dimension.
struct BadSamples {
  uint64_t batch = 0;
  std::vector<SampleRange> affected;
  std::vector<SampleRange> possible;  // those that the scan could not tell apart; all the rest are clean
};

// Its operation is the one that wrote the value.
struct BirthEvent : LoggedOperation {
  std::optional<Cause> cause;  // nothing if a later version logged one that is not known here
  Phase phase = Phase::forward;
  uint64_t step = 0;
  uint64_t launch = 0;  // 0 if it made none
  int64_t device = 0;
  bool is_nan = false;  // or else an Inf; the output may also hold values from other births

  std::string kernel;    // its short name
  std::string symbol;    // its mangled name
  std::string outer_op;  // the operator that the user called, if `op` is buried inside it
  std::string module;
  // These four are explained in location.h.
  bool is_forward_line = false;
  std::optional<Frame> forward_site;
  std::optional<Frame> compiled_call;
  std::vector<Frame> fused_with;
  std::vector<Frame> callers;  // the user's frames around the site
  std::vector<Frame> stack;    // in their place, as many frames as --stack-height asks for

  std::optional<Frame> kernel_site;  // the line inside the kernel
  std::optional<Explanation> replay;

  LoggedTensor output;
  uint64_t first_bad = 0;                 // counted in the order of the scan
  std::vector<uint64_t> first_bad_index;  // the same element, as the user would index it
  std::optional<BadSamples> samples;
  std::vector<LoggedTensor> inputs;

  std::string likely_cause;
  std::string cure;
  std::optional<LoggedOperation> source;  // where an older value came from that led to this one
  std::vector<Magnitude> history;         // of the same output on earlier runs, oldest first
  bool may_be_overflow = false;           // so that its history is worth telling

  // After a look back between the samples of --every.
  std::optional<LoggedOperation> seen_in;       // `output` is that of this later work
  std::vector<LoggedOperation> other_suspects;  // likeliest first

  // Why the blame may be misplaced. lineage/birth.h explains them.
  bool by_comparison = false;
  bool inputs_unknown = false;
  std::optional<bool> named_by_reader;
};

// Its operation is the one in which the value did harm.
struct LoggedEscape : LoggedOperation {
  std::optional<Rule> rule;  // nothing if a later version logged one that is not known here
  uint64_t step = 0;
  std::string optimizer;  // the name of the optimizer's step, if one was running
  std::string tensor;     // the name of the one that it was written to or saved from
  // These four are explained in lineage/events.h.
  std::optional<Output::State> state;
  std::optional<bool> into_statistics;
  std::optional<bool> is_refused;
  std::string scaler;
};

// A `finding`, or a `warning`.
struct FindingEvent {
  struct TurnToNan : LoggedOperation {
    uint64_t after_hops = 0;
  };
  struct OtherBirth : LoggedOperation {
    std::optional<bool> is_nan;
  };

  bool is_warning = false;
  BirthEvent origin;
  std::vector<LoggedOperation> path;    // the first few operators that the value passed
  bool is_path_known = false;           // not if it passed only through work that could not be scanned
  uint64_t hops = 0;                    // how many it passed in all
  std::optional<TurnToNan> turned_nan;  // where an Inf became NaN
  std::optional<LoggedEscape> escape;
  std::vector<OtherBirth> also;           // merged with it on the way, so they may be to blame instead
  std::vector<std::string> saved_inputs;  // the files of floating-point inputs that --save-inputs wrote
  std::string saved_manifest;
  std::string saved_script;
  std::vector<std::string> not_saved;  // each with its reason
};

// A site that was reported, and how often. As an event of its own, `repeat`, it gives the count so far.
struct LoggedSite : LoggedOperation {
  std::string module;
  std::optional<Cause> cause;
  bool is_nan = false;
  std::string likely_cause;
  std::string reported_as;  // the gravest of `birth`, `warning` and `finding`
  Tally tally;
};

// What a program is given when it asks for its findings.
struct FindingRecord {
  FindingEvent finding;
  LoggedSite site;
  std::string headline;
  std::string report;  // as the terminal shows it
  bool stops = false;
  bool is_held = false;   // it would have stopped the program, but for a test runner
  uint64_t revision = 0;  // it rises with each change to any record
};

}  // namespace nanwatch
