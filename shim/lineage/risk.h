// How likely a piece of work is to have made a NaN or an Inf in an output that was not scanned. It only ranks
// suspects, so it may be rough.
#pragma once

#include "lineage/work.h"

namespace nanwatch {

// 0 if it cannot have, up to 9 by the operator's arithmetic alone, and more if its inputs bear that out.
struct Risks {
  static constexpr int kBorneOut = 12;

  int nan = 0;
  int inf = 0;
};

Risks risks_of(const Work& work, int output_number);

}  // namespace nanwatch
