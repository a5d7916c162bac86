#include "driver/settings.h"

#include <cuda.h>

#include <charconv>
#include <cstdlib>
#include <string>
#include <string_view>

#include "common/failure.h"

namespace simgpu {
namespace {

constexpr uint64_t kMaxDevices = 16;

// A whole number, which K, M or G multiplies by that power of 1024.
uint64_t read_number(const char* name, uint64_t fallback, uint64_t least, uint64_t most) {
  const char* value = std::getenv(name);
  if (!value || !*value) return fallback;
  const std::string_view text = value;
  uint64_t number = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string_view unit = rest;
  const int shift = unit == "K" ? 10 : unit == "M" ? 20 : unit == "G" ? 30 : 0;
  if (error != std::errc{} || (shift == 0 && !unit.empty()) || number > most >> shift ||
      number << shift < least) {
    fail(CUDA_ERROR_INVALID_VALUE, std::string(name) + "=" + value + " is not a whole number from " +
                                       std::to_string(least) + " to " + std::to_string(most));
  }
  return number << shift;
}

// The devices are all alike, so only their number matters. The list ends at its first invalid entry.
int count_visible(int devices) {
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (!list) return devices;
  int count = 0;
  while (count < devices) {
    char* rest = nullptr;
    const long ordinal = std::strtol(list, &rest, 10);
    if (rest == list || ordinal < 0 || ordinal >= devices) break;
    ++count;
    list = *rest == ',' ? rest + 1 : rest;
  }
  return count;
}

}  // namespace

Settings Settings::from_environment() {
  Settings read;
  read.installed_devices = read_number("SIMGPU_DEVICES", read.installed_devices, 0, kMaxDevices);
  read.devices = count_visible(read.installed_devices);
  read.capability = read_number("SIMGPU_CAPABILITY", read.capability, 50, 129);
  read.memory_bytes = read_number("SIMGPU_MEMORY", read.memory_bytes, 1 << 20, uint64_t{1} << 40);
  read.taken_bytes = read_number("SIMGPU_MEMORY_TAKEN", 0, 0, read.memory_bytes);
  read.seed = read_number("SIMGPU_SEED", read.seed, 0, UINT64_MAX);
  read.delay = std::chrono::milliseconds(read_number("SIMGPU_DELAY_MS", read.delay.count(), 0, 86'400'000));
  read.multicast = read_number("SIMGPU_MULTICAST", 0, 0, 1) != 0;
  read.execute = read_number("SIMGPU_EXECUTE", 1, 0, 1) != 0;
  const char* blocking = std::getenv("CUDA_LAUNCH_BLOCKING");
  read.launch_blocking = blocking && std::string_view(blocking) == "1";
  return read;
}

Settings& settings() {
  static Settings current;
  return current;
}

}  // namespace simgpu
