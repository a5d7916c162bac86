// Paddle's own checker names an operator after the C++ function that ran it. For one with outputs that only
// its gradient needs, that is not the public name: layer_norm is layer_norm_intermediate.
#pragma once

#include <string_view>

#include "config/config.h"

namespace nanwatch::paddle {

// Whether the user has asked for lines to set beside those of Paddle's checker.
inline bool mirrors_checker(const Config& config) {
  return config.stop_on == StopOn::any || config.mode == DebugMode::check_all;
}

// Both names are interned. Thread-safe.
std::string_view checkers_name_of(std::string_view function);

}  // namespace nanwatch::paddle
