#pragma once

#include <cuda.h>

#include <atomic>
#include <map>
#include <memory>
#include <vector>

#include "driver/address_space.h"
#include "driver/scheduler.h"
#include "driver/state.h"

namespace simgpu {

struct Stream;

// A primary context keeps its handle across a reset, and is inactive until it is retained again.
struct Context {
  CUdevice device = 0;
  bool is_primary = false;
  bool active = false;
  std::atomic<uint32_t> id = 0;
  unsigned flags = 0;
  int retains = 0;
  uint32_t peers = 0;
  std::shared_ptr<CUresult> sticky_error;
  std::map<CUlimit, size_t> limits;

  std::shared_ptr<Stream> legacy_stream;
  std::map<const ThreadState*, std::shared_ptr<Stream>> per_thread_streams;
  std::vector<std::shared_ptr<Stream>> streams;  // all of them, destroyed ones too while they have work

  CUcontext handle() { return reinterpret_cast<CUcontext>(this); }
  DeviceView view() const { return {device_bit(device), peers}; }
  // Fails if the context is destroyed, or if a fault has ruined it.
  void require_usable() const;
  void finish_work();
};

// These fail unless the context is usable.
std::shared_ptr<Context> current_context();
std::shared_ptr<Context> context_or_current(CUcontext handle);

void require_device(CUdevice device);

}  // namespace simgpu
