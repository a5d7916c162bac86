// The SIMGPU_* variables, read by cuInit.
#pragma once

#include <chrono>
#include <cstdint>

namespace simgpu {

struct Settings {
  int installed_devices = 1;
  int devices = 1;  // those that CUDA_VISIBLE_DEVICES leaves
  int capability = 120;
  uint64_t memory_bytes = uint64_t{8} << 30;
  uint64_t taken_bytes = 0;  // as if by another process
  uint64_t seed = 0;
  std::chrono::milliseconds delay{50};
  bool multicast = false;
  bool execute = true;
  bool launch_blocking = false;

  // Fails on a bad value, naming it.
  static Settings from_environment();
};

Settings& settings();

}  // namespace simgpu
