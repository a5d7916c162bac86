// Which samples of the batch a birth has spoilt.
#pragma once

#include <optional>
#include <string>

#include "lineage/birth.h"
#include "report/finding_event.h"

namespace nanwatch {

// Nothing if the output's first dimension cannot be a batch, or the output holds other births' values too.
std::optional<BadSamples> bad_samples_of(const Birth& birth);

// "2 and 5 of 8, ..."
std::string text_of(const BadSamples& samples);

}  // namespace nanwatch
