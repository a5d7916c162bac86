// CUPTI's callbacks: the names of the runtime calls that the user made, errors that never reach the driver,
// and driver calls that slipped past the wrappers.
#pragma once

namespace nanwatch {

struct Config;

// Does nothing the second time, or once a profiler has asked for CUPTI.
void subscribe_to_cupti(const Config& config);

}  // namespace nanwatch
