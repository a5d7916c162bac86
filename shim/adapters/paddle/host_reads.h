// Python reads a tensor through two of its methods. print, float, bool and tolist all call numpy.
#pragma once

#include "engine/adapter.h"

namespace nanwatch::paddle {

// Puts ours in front of them.
void wrap_reading_methods();

// As in Adapter.
std::optional<Adapter::CopySource> source_of_copy(Range bytes);

}  // namespace nanwatch::paddle
