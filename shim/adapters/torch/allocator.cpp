// PyTorch's caching allocator tells the profiler of each block, with its own mutex held. We stand in between.
#include <cstdlib>

#include "adapters/torch/attach.h"
#include "adapters/torch/thread.h"
#include "base/libraries.h"
#include "engine/failed_allocations.h"
#include "engine/memory.h"
#include "process/running.h"

#define REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define REPORT_SHORTAGE "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"

namespace nanwatch::torch {
namespace {

constexpr Library kC10{{"libc10.so"}, "libc10", 0};

// A block has been handed out, or taken back if `bytes` is negative.
void note_block(Engine& engine, uint64_t address, int64_t bytes, int device) {
  const Range range{address, address + std::abs(bytes)};
  // A C++ program imports nothing, so this is the first sign of PyTorch.
  attach();
  if (bytes < 0) return engine.memory().remove_block(range);
  engine.failed_allocations().on_block_found(bytes);
  Thread& thread = Thread::current();
  engine.memory().add_block(range, thread.alloc_site(), thread.explicit_allocation(engine, device));
}

}  // namespace

// c10::Device
struct Device {
  int8_t type;
  int8_t index;
};

[[gnu::visibility("default")]] void report_usage(void* address, int64_t bytes, size_t allocated,
                                                 size_t reserved, Device device) asm(REPORT_USAGE);
[[gnu::visibility("default")]] void report_exhaustion(int64_t bytes, size_t allocated, size_t reserved,
                                                      Device device) asm(REPORT_SHORTAGE);

void report_exhaustion(int64_t bytes, size_t allocated, size_t reserved, Device device) {
  if (device.type == kCudaDevice) {
    const Shortage::Cache cache{allocated, reserved, "PyTorch",
                                "Try PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.",
                                "See torch.cuda.set_per_process_memory_fraction."};
    with_running_engine(
        [&](Engine& engine) { engine.failed_allocations().on_cache_exhausted(device.index, bytes, cache); });
  }
  if (void* real = binding_for(kC10, REPORT_SHORTAGE, __builtin_return_address(0)).function)
    reinterpret_cast<decltype(&report_exhaustion)>(real)(bytes, allocated, reserved, device);
}

void report_usage(void* address, int64_t bytes, size_t allocated, size_t reserved, Device device) {
  if (device.type == kCudaDevice) {
    with_running_engine([&](Engine& engine) {
      if (engine.config().devices.gpu)
        note_block(engine, reinterpret_cast<uintptr_t>(address), bytes, device.index);
    });
  }
  if (void* real = binding_for(kC10, REPORT_USAGE, __builtin_return_address(0)).function)
    reinterpret_cast<decltype(&report_usage)>(real)(address, bytes, allocated, reserved, device);
}

}  // namespace nanwatch::torch
