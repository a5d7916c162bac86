#include "hooks/driver_loading.h"

#include <dlfcn.h>

#include "base/libraries.h"
#include "process/running.h"

namespace nanwatch {

PFN_cuGetProcAddress_v12000 real_resolver() {
  void* const driver = find_loaded(kDriver);
  return reinterpret_cast<PFN_cuGetProcAddress_v12000>(driver ? real_dlsym(driver, "cuGetProcAddress_v2")
                                                              : real_dlsym(RTLD_NEXT, "cuGetProcAddress_v2"));
}

bool load_driver(Engine& engine) {
  if (engine.has_driver()) return true;
  const PFN_cuGetProcAddress_v12000 resolve = real_resolver();
  const Driver driver = resolve ? Driver::load(resolve) : Driver{};
  if (!driver.cuLaunchKernel_fn || !driver.cuStreamGetCaptureInfo_fn || !driver.cuStreamGetCtx_fn) {
    // Otherwise a stub has found no driver to load, and has told the program so.
    if (is_loaded(kDriver)) switch_off("this CUDA driver is older than version 12");
    return false;
  }
  engine.set_driver(*new Driver(driver));
  return true;
}

}  // namespace nanwatch
