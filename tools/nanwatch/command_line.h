// What the user asked for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/nanwatch/run.h"

namespace nanwatch {

// Nothing if the answer was help or the version, which has then been printed. Throws Failure.
std::optional<RunRequest> parse_command_line(std::vector<std::string> arguments);

}  // namespace nanwatch
