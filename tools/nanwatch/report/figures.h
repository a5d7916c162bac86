// The page's pictures. They are made of figures and fixed words only, so nothing in them needs escaping.
#pragma once

#include <string>

#include "tools/nanwatch/logs/event.h"

namespace nanwatch::logs {

// The output's largest magnitude over the steps before `step`, against its dtype's limit. Empty if there is
// no history.
std::string magnitude_figure(const NonFinite& value, uint64_t step);

// Who held the memory, beside what was wanted. Empty if the total is not known.
std::string memory_figure(const Memory& memory);

}  // namespace nanwatch::logs
