// The report for a terminal.
#pragma once

#include <string>

#include "tools/nanwatch/report/outline.h"

namespace nanwatch::logs {

// Unless `is_complete`, all but the first cause gets one line, and long lists are cut.
std::string text_of(const Outline& outline, bool is_complete);

}  // namespace nanwatch::logs
