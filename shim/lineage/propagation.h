// Gives each output of finished work its marks: those that it inherits, and its own births.
#pragma once

#include <vector>

#include "lineage/work.h"

namespace nanwatch {

// The marks that work picks up from an input.
std::vector<Mark> marks_of(const Input& input);

// Every input and every piece beneath must be settled. A birth has hops == 0. `history` is for its report.
void mark_output(const Work& work, int output_number, const std::vector<Magnitude>& history);

// The same for a look, whose output has the marks of the pieces that it covers.
void mark_look(const Work& look);

}  // namespace nanwatch
