// Gives each output of finished work its taints: those that it inherits, and its own births.
#pragma once

#include <vector>

#include "lineage/work.h"

namespace nanwatch {

// The taints that work picks up from an input.
std::vector<Taint> taints_of(const Input& input);

// Every input and every piece beneath must be settled. A birth has hops == 0. `history` is for its report.
void taint_output(const Work& work, int output_number, const std::vector<Magnitude>& history);

// Gives a scanned input the taints of the pieces that it covers, and a birth for what those do not explain.
void taint_input_scan(const Work& scan);

// NaN that means "missing" was kept out of the loss, so the fault is where it gets into a gradient.
bool enters_gradient(const Taint& taint, const Work& work, std::span<const Taint> inherited);

TensorFacts facts_of(const Input& input);

}  // namespace nanwatch
