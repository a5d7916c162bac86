// The scan, for memory that the host can read.
#pragma once

#include "memory/stats.h"
#include "memory/view.h"

namespace nanwatch {

Stats scan_on_host(const View& view);

}  // namespace nanwatch
