// cuGetProcAddress, by which the CUDA runtime and libraries reach the driver, and by which we do.
#pragma once

#include <cuda.h>

#include "watch/call.h"

namespace nanwatch {

// Gives the session the driver's functions. False, with a warning, if the driver is too old for us.
bool load_driver(Session& session);

void on_get_proc_address(Call& call, const char* name, void** function, int version, cuuint64_t flags);
void on_get_proc_address_v2(Call& call, const char* name, void** function, int version, cuuint64_t flags,
                            CUdriverProcAddressQueryResult* result);

}  // namespace nanwatch
