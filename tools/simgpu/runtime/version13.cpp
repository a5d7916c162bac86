#include "runtime/dispatch.h"

const int simgpu::kRuntimeVersion = CUDART_VERSION;
