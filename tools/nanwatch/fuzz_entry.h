// The log readers and all that is made from what they read, on bytes instead of files.
#pragma once

#include <string>
#include <string_view>

namespace nanwatch {

// Reads the bytes as an event log and as [PRECISION] lines, and returns the reports. It must not crash or
// throw, whatever they are.
std::string read_logs_from_bytes(std::string_view bytes);

}  // namespace nanwatch
