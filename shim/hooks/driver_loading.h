// Finds the driver's own functions, for the calls that nanwatch makes itself.
#pragma once

#include "engine/engine.h"

namespace nanwatch {

// Null if there is no driver.
PFN_cuGetProcAddress_v12000 real_resolver();

// Gives the engine the driver's functions. False if there is no driver, or with a warning if it is too old.
bool load_driver(Engine& engine);

}  // namespace nanwatch
