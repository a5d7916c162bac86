// Works out how a computed NaN or Inf most likely came about, from the operator and its inputs' ranges.
#pragma once

#include "lineage/work.h"

namespace nanwatch {

Reason reason_for(const Birth& birth, const Work& work);

}  // namespace nanwatch
