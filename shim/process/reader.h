// The background thread that reads scan results, so that findings are reported even if the program never
// waits. It calls no CUDA.
#pragma once

namespace nanwatch {

// Also arranges for the closing lines. Does nothing the second time.
void start_reader();

}  // namespace nanwatch
