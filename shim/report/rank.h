// This process's place in a distributed job.
#pragma once

#include <optional>

namespace nanwatch {

// The global rank that a launcher put in the environment, if one did.
std::optional<int> launcher_rank();

}  // namespace nanwatch
