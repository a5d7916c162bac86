// Whether the Python code that reads a value on the host is ready for a NaN or an Inf. The host's own tests
// launch nothing, so only the source can tell. It is a guess, and so never does more than make a stop a
// warning.
#pragma once

#include <span>
#include <string>

namespace nanwatch {

// `lines` start with the one that reads the value. A program that only prints the result of a test, or
// raises on it, does not count.
bool handles_non_finite(std::span<const std::string> lines);

}  // namespace nanwatch
