// The scan, for memory that the host can read.
#pragma once

#include "memory/stats.h"
#include "memory/view.h"

namespace nanwatch {

// For `slice_length`, see Stats::bad_slices.
Stats scan_on_host(const View& view, uint32_t slice_length = 0);

}  // namespace nanwatch
