// Reads the settings of a run from the environment.
#pragma once

#include <string>
#include <vector>

#include "config/config.h"

namespace nanwatch {

struct LoadedConfig {
  Config config;
  // One message for each bad value or misspelt name. The setting concerned keeps its default.
  std::vector<std::string> problems;
};

// Reads NANWATCH_* from an array of NAME=VALUE strings such as `environ`.
LoadedConfig load_config(const char* const* environment);

}  // namespace nanwatch
