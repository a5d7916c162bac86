// Turns what a kernel's model says about one launch into the inputs and outputs of a check.
#pragma once

#include <span>

#include "outputs/kernel_model.h"
#include "watch/check.h"

namespace nanwatch {

// Returns the memory that the launch overwrites with something other than floats.
std::vector<Range> describe_accesses(Session& session, Check& check, std::span<const Access> accesses,
                                     KernelModel::Evidence evidence);

}  // namespace nanwatch
