// The report as one page, which has no script and fetches nothing.
#pragma once

#include <string>

#include "tools/nanwatch/report/outline.h"

namespace nanwatch::logs {

std::string html_of(const Outline& outline);

}  // namespace nanwatch::logs
