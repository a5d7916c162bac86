// Works out the ceilings of what some work writes.
#pragma once

#include "lineage/work.h"

namespace nanwatch {

// For one of its outputs, from the ceilings of its inputs' versions. None if the output may not be finite.
Ceiling ceiling_from_inputs(const Work& work, const Output& output);
// For each element of its type in its span, from what lay beneath it.
Ceiling ceiling_from_beneath(const Output& output);
// The same once it has been written, given its version's ceiling.
Ceiling span_ceiling_of(const Output& output);
// For a version whose scan has found it finite, and has told no more.
void note_finite(Version& version);

}  // namespace nanwatch
