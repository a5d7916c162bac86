// Gives each output of finished work its taints: those that it inherits, and its own births.
#pragma once

#include <vector>

#include "lineage/work.h"

namespace nanwatch {

// Every input and every piece beneath must be settled. A birth has hops == 0. `history` is for its report.
void taint_output(const Work& work, int output_number, const std::vector<Magnitude>& history);

// Gives a scanned input the taints of the pieces that it covers, and a birth for what those do not explain.
void taint_input_scan(const Work& scan);

}  // namespace nanwatch
