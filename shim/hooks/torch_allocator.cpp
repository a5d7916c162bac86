// PyTorch's allocator tells the profiler of each block, with its own mutex held. We stand in between.
#include "frameworks/torch.h"
#include "frameworks/torch_abi.h"
#include "hooks/libraries.h"
#include "watch/failed_allocations.h"
#include "watch/session.h"

#define REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define REPORT_SHORTAGE "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"

namespace nanwatch {

// c10::Device
struct TorchDevice {
  int8_t type;
  int8_t index;
};

[[gnu::visibility("default")]] void report_usage(void* address, int64_t bytes, size_t allocated,
                                                 size_t reserved, TorchDevice device) asm(REPORT_USAGE);
[[gnu::visibility("default")]] void report_exhaustion(int64_t bytes, size_t allocated, size_t reserved,
                                                      TorchDevice device) asm(REPORT_SHORTAGE);

void report_exhaustion(int64_t bytes, size_t allocated, size_t reserved, TorchDevice device) {
  if (device.type == torch::kCudaDevice) {
    with_running_session(
        [&](Session& session) { on_cache_exhausted(session, device.index, bytes, {allocated, reserved}); });
  }
  if (void* real = binding_for(kC10, REPORT_SHORTAGE, __builtin_return_address(0)).function)
    reinterpret_cast<decltype(&report_exhaustion)>(real)(bytes, allocated, reserved, device);
}

void report_usage(void* address, int64_t bytes, size_t allocated, size_t reserved, TorchDevice device) {
  if (device.type == torch::kCudaDevice) {
    with_running_session([&](Session& session) {
      if (session.config.devices.gpu)
        on_torch_block(session, reinterpret_cast<uintptr_t>(address), bytes, device.index);
    });
  }
  if (void* real = binding_for(kC10, REPORT_USAGE, __builtin_return_address(0)).function)
    reinterpret_cast<decltype(&report_usage)>(real)(address, bytes, allocated, reserved, device);
}

}  // namespace nanwatch
