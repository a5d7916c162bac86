// What the user is told about a table that has filled up.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nanwatch {

// Prints a line for each limit that has been reached since the last call. Thread-safe.
void announce_reached_limits();

// As the event log spells them.
std::vector<std::string> names_of_reached_limits();

// What it means that the limit of that name was reached. Empty if there is no such limit.
std::string_view meaning_of_limit(std::string_view name);

}  // namespace nanwatch
