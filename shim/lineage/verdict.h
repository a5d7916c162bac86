// What the judge tells the report.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "lineage/birth.h"

namespace nanwatch {

enum class Rule : uint8_t { loss, state, host, decision, divisor, scale, check };

struct Escape {
  Rule rule = Rule::host;
  Label label;
  bool into_statistics = false;  // for the state rule: batch norm's, not a parameter
  bool is_refused = false;       // for the loss rule: by a loss function that asserts
};

// The first birth at a site.
struct Born {
  BirthRef birth;
};

struct Finding {
  Mark mark;
  std::optional<Escape> escape;
  bool is_warning = false;  // it reached the host in a program that may have asked in order to skip a step
  std::vector<BirthRef> others;  // born apart, and merged with it on the way
};

// One of Paddle's lines.
struct Measured {
  Label label;
  int output_number = 0;
  DType dtype = DType::f32;
  Stats stats;
};

using Verdict = std::variant<Born, Finding, Measured>;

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
