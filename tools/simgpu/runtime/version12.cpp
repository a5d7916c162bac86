#include "runtime/old_abi.h"
#include "runtime/properties.h"

namespace simgpu {

const int kRuntimeVersion = 12090;

SIMGPU_OLD_ABI(cudaGetDeviceProperties_v2, (OldDeviceProperties * properties, int device)) {
  return old_call("cudaGetDeviceProperties", [&] { fill_properties(deref(properties), device); });
}

}  // namespace simgpu
