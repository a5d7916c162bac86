// cuGetProcAddress, by which the CUDA runtime and libraries reach the driver.
#pragma once

#include <cuda.h>

#include "adapters/call.h"

namespace nanwatch {

void on_get_proc_address(Call& call, const char* name, void** function, int version, cuuint64_t flags);
void on_get_proc_address_v2(Call& call, const char* name, void** function, int version, cuuint64_t flags,
                            CUdriverProcAddressQueryResult* result);

}  // namespace nanwatch
