// The path from an exported driver function to its definition in namespace api.
#pragma once

#include <cuda.h>

#include <span>

#include "common/failure.h"
#include "common/tracer.h"

namespace simgpu {

// `kernel` is the handle that the call launches, if any.
CUresult dispatch(const EntryPoint& entry, const void* parameters, const void* kernel, CallBody body);

struct ProcAddress {
  const char* name;
  int version;
  void* legacy;
  void* per_thread;
};

// Generated, and sorted by name and then version.
std::span<const ProcAddress> proc_addresses();

Tracer& tracer();

}  // namespace simgpu
