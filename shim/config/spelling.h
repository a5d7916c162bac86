// Finds the setting that a misspelt variable or option was meant to be.
#pragma once

#include <string_view>

#include "config/settings.h"

namespace nanwatch {

// Null if none is close.
const Setting* closest_setting(std::string_view misspelt);

}  // namespace nanwatch
