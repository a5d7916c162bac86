// What the judge tells the report.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "lineage/birth.h"

namespace nanwatch {

// The ways in which a non-finite value does harm.
enum class Rule : uint8_t { loss, state, host, decision, divisor, scale, check };

struct Escape {
  Rule rule = Rule::host;
  WorkSite site;
  bool into_statistics = false;  // for the state rule: batch norm's, not a parameter
  bool is_refused = false;       // for the loss rule: by a loss function that asserts
  std::string_view scaler;       // for the scale rule: what the framework calls its loss scaler
};

// The first birth at a site.
struct Born {
  BirthRef birth;
};

// A birth that is to blame: it escaped, or --stop-on asks for it sooner.
struct Finding {
  Taint taint;
  std::optional<Escape> escape;
  bool is_warning = false;  // it reached the host in a program that may have asked in order to skip a step
  std::vector<BirthRef> others;  // born apart, and merged with it on the way
};

// The statistics of one output, for the modes that log them.
struct Measured {
  WorkSite site;
  int output_number = 0;
  DType dtype = DType::f32;
  Stats stats;
};

using LineageEvent = std::variant<Born, Finding, Measured>;

// Which finding wants the program stopped.
struct StopCause {
  uint64_t birth_sequence = 0;  // of the guilty work
  int python_thread = 0;        // that let the value escape
};

// How often an operator or a kernel has given its first output in one type.
struct OperatorCalls {
  std::string_view op;
  std::string_view kernel;
  DType dtype = DType::f32;
  uint64_t calls = 0;
};

// Births at one site, none of which escaped.
struct Lingering {
  BirthRef first;
  uint64_t count = 0;
};

}  // namespace nanwatch
