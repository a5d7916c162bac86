// cuGetProcAddress, by which the CUDA runtime and libraries reach the driver, and by which we do.
#pragma once

#include <cuda.h>

#include "watch/call.h"

namespace nanwatch {

bool is_driver_loaded();

// Gives the session the driver's functions. False if there is no driver, or with a warning if it is too old.
bool load_driver(Session& session);

void on_get_proc_address(Call& call, const char* name, void** function, int version, cuuint64_t flags);
void on_get_proc_address_v2(Call& call, const char* name, void** function, int version, cuuint64_t flags,
                            CUdriverProcAddressQueryResult* result);

}  // namespace nanwatch
