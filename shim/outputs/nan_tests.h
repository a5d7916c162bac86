// Tells a kernel that looks for NaN from one that would lose it in a comparison.
#pragma once

#include "outputs/program.h"

namespace nanwatch::outputs {

// Whether it has one of the forms into which isnan, isfinite and `x != x` are compiled.
bool tests_for_nan(const Program& program);

}  // namespace nanwatch::outputs
