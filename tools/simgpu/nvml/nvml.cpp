// The part of NVML by which frameworks list devices. TensorFlow sees no GPU without it.
// Not every toolkit has nvml.h, so its few types are spelt out here. A status is an nvmlReturn_t.
#include <cuda.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>

#include "common/failure.h"
#include "driver/settings.h"

namespace simgpu {
namespace {

enum Status : int {
  kSuccess = 0,
  kInvalidArgument = 2,
  kUnsupported = 3,
  kNotFound = 6,
  kInsufficientSize = 7
};

// A handle is its device's index plus one, as is the number of its PCI bus.
using Device = uintptr_t;

// Not the driver's own copy: NVML is used before cuInit, and in order to avoid it. Nor does it heed
// CUDA_VISIBLE_DEVICES.
unsigned device_count() {
  return Settings::from_environment().installed_devices;
}

template <typename T>
void answer(T* result, T value) {
  require(result != nullptr, kInvalidArgument);
  *result = value;
}

int answer_for(Device device, unsigned* result, unsigned value) {
  return status_of<int>([&] {
    require(device >= 1 && device <= device_count(), kInvalidArgument);
    answer(result, value);
  });
}

}  // namespace
}  // namespace simgpu

using namespace simgpu;

#pragma GCC visibility push(default)
extern "C" {

int nvmlInit_v2() {
  return status_of<int>(device_count) == 0 ? kSuccess : kInvalidArgument;
}

int nvmlInit() {
  return nvmlInit_v2();
}

int nvmlInitWithFlags(unsigned /*flags*/) {
  return nvmlInit_v2();
}

int nvmlShutdown() {
  return kSuccess;
}

const char* nvmlErrorString(int status) {
  switch (status) {
    case kSuccess:
      return "Success";
    case kInvalidArgument:
      return "Invalid Argument";
    case kUnsupported:
      return "Not Supported";
    case kNotFound:
      return "Not Found";
    case kInsufficientSize:
      return "Insufficient Size";
    default:
      return "Unknown Error";
  }
}

// The first release for CUDA 13.0.
int nvmlSystemGetDriverVersion(char* text, unsigned length) {
  if (!text) return kInvalidArgument;
  return static_cast<unsigned>(std::snprintf(text, length, "580.65.06")) < length ? kSuccess
                                                                                  : kInsufficientSize;
}

int nvmlSystemGetCudaDriverVersion_v2(int* version) {
  return status_of<int>([&] { answer(version, CUDA_VERSION); });
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  return status_of<int>([&] { answer(count, device_count()); });
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
  return status_of<int>([&] {
    require(index < device_count(), kInvalidArgument);
    answer<Device>(device, index + 1);
  });
}

// The id is domain:bus:device.function.
int nvmlDeviceGetHandleByPciBusId_v2(const char* id, Device* device) {
  return status_of<int>([&] {
    const char* const colon = id ? std::strchr(id, ':') : nullptr;
    require(colon != nullptr, kInvalidArgument);
    const Device bus = std::strtoul(colon + 1, nullptr, 16);
    require(bus >= 1 && bus <= device_count(), kNotFound);
    answer(device, bus);
  });
}

int nvmlDeviceGetCurrPcieLinkGeneration(Device device, unsigned* generation) {
  return answer_for(device, generation, 4);
}

int nvmlDeviceGetCurrPcieLinkWidth(Device device, unsigned* width) {
  return answer_for(device, width, 16);
}

// Each process has the simulated GPU to itself. PyTorch asks when it runs out of memory.
int nvmlDeviceGetComputeRunningProcesses(Device device, unsigned* count, void* /*processes*/) {
  return answer_for(device, count, 0);
}

// As from a card that has no NVLink and no MIG.
#define UNSUPPORTED(name) \
  int name() {            \
    return kUnsupported;  \
  }
UNSUPPORTED(nvmlDeviceGetFieldValues)
UNSUPPORTED(nvmlDeviceGetGpuFabricInfoV)
UNSUPPORTED(nvmlDeviceGetMigMode)
UNSUPPORTED(nvmlDeviceGetNvLinkCapability)
UNSUPPORTED(nvmlDeviceGetNvLinkRemoteDeviceType)
UNSUPPORTED(nvmlDeviceGetNvLinkRemotePciInfo_v2)
UNSUPPORTED(nvmlDeviceGetNvLinkState)
UNSUPPORTED(nvmlDeviceGetP2PStatus)

}  // extern "C"
#pragma GCC visibility pop
