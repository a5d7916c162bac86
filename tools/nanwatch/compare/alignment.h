// Lines up two workers' outputs. One run may have operators that the other lacks, and other names for the
// rest.
#pragma once

#include <optional>
#include <string>

#include "tools/nanwatch/compare/difference.h"
#include "tools/nanwatch/compare/run_log.h"

namespace nanwatch::logs {

struct Parting {
  std::optional<Output> a;  // one is missing if only the other run has this operator
  std::optional<Output> b;
  std::string why;
  uint64_t pairs_before = 0;
};

struct Alignment {
  uint64_t pairs = 0;
  uint64_t differing = 0;
  uint64_t only_in_a = 0;  // leaving out copies and casts
  uint64_t only_in_b = 0;
  std::optional<Parting> first;
  std::optional<Parting> first_non_finite;  // if the first is not that
};

Alignment align(OutputQueue& a, OutputQueue& b, const Leeway& leeway);

}  // namespace nanwatch::logs
