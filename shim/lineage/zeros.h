// Where a tensor's zeros came from, which tells much about the Inf that a logarithm or a division then makes.
#pragma once

#include "lineage/work.h"

namespace nanwatch {

// For an output that has been scanned, and whose work's inputs are settled.
Zeros zeros_in(const Work& work, const Output& output);

// Whether its least element looks like a mask: the type's most negative number, or a round one such as -1e9.
bool holds_finite_mask(const Stats& stats, DType dtype);
bool may_hold_finite_mask(Ceiling ceiling, DType dtype);

}  // namespace nanwatch
