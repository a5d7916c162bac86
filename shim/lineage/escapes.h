// The rules that say when a non-finite value has done harm, and how sure that is.
#pragma once

#include <vector>

#include "lineage/events.h"
#include "lineage/loss_scaler.h"
#include "lineage/work.h"

namespace nanwatch {

// The escapes through work whose inputs and outputs have their taints, most suspect first.
std::vector<Finding> escapes_through(const Work& work, LossScaler& scaler);

}  // namespace nanwatch
