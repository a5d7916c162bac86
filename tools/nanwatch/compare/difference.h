// Whether two outputs of the same operator agree.
#pragma once

#include <optional>
#include <string>

#include "tools/nanwatch/logs/precision.h"

namespace nanwatch::logs {

struct Leeway {
  std::optional<double> tolerance;  // by default, that of the coarsest dtype so far
  double loss_scale = 1;            // B's values may also be this many times A's
};

// What rounding in this dtype may do to a result, as a share of its largest magnitude.
double tolerance_of(const std::string& dtype);

bool differ_in_finiteness(const PrecisionLine& a, const PrecisionLine& b);

// In words. Empty if they agree.
std::string difference_between(const PrecisionLine& a, const PrecisionLine& b, double tolerance,
                               double loss_scale);

}  // namespace nanwatch::logs
