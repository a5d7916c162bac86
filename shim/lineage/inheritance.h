// What work takes over from its inputs.
#pragma once

#include <span>
#include <vector>

#include "lineage/work.h"

namespace nanwatch {

// The taints that work picks up from an input.
std::vector<Taint> taints_of(const Input& input);

// NaN that means "missing" was kept out of the loss, so the fault is where it gets into a gradient.
bool enters_gradient(const Taint& taint, const Work& work, std::span<const Taint> inherited);

TensorFacts facts_of(const Input& input);

}  // namespace nanwatch
