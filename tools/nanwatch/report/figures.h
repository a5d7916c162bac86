// The page's pictures. They are made of figures and fixed words only, so nothing in them needs escaping.
#pragma once

#include <string>

#include "report/event.h"

namespace nanwatch::logs {

// The output's largest magnitude over the steps before the birth, against its dtype's limit. Empty if there
// is no history.
std::string magnitude_figure(const BirthEvent& birth);

// Who held the memory, beside what was wanted. Empty if the total is not known.
std::string memory_figure(const AllocFailure& alloc);

}  // namespace nanwatch::logs
