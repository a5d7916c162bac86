// What the user is told about a table that has filled up.
#pragma once

#include <string_view>
#include <vector>

namespace nanwatch {

// Prints a line for each limit that has been reached since the last call. Thread-safe.
void announce_reached_limits();

// As the event log spells them.
std::vector<std::string_view> names_of_reached_limits();

}  // namespace nanwatch
