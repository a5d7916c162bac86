#include "runtime/dispatch.h"
#include "runtime/properties.h"
#include "runtime_api.h"

namespace simgpu::api {

void cudaGetDeviceCount(int* count) {
  deref(count) = 0;
  check(driver().DeviceGetCount(count));
}

void cudaSetDevice(int device) {
  check(driver().CtxSetCurrent(primary_context(device)));
}

void cudaGetDevice(int* device) {
  CUcontext current = nullptr;
  check(driver().CtxGetCurrent(&current));
  deref(device) = 0;
  if (current) check(driver().CtxGetDevice(device));
}

void cudaSetDeviceFlags(unsigned flags) {
  int device = 0;
  api::cudaGetDevice(&device);
  check(driver().DevicePrimaryCtxSetFlags(device, flags));
}

void cudaDeviceReset() {
  int device = 0;
  api::cudaGetDevice(&device);
  reset_primary_context(device);
}

void cudaDeviceSynchronize() {
  check(in_context().CtxSynchronize());
}

void cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  fill_properties(deref(properties), device);
}

void cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  check(driver().DeviceGetAttribute(value, static_cast<CUdevice_attribute>(attribute), device));
}

void cudaDeviceGetPCIBusId(char* id, int length, int device) {
  check(driver().DeviceGetPCIBusId(id, length, device));
}

void cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  check(in_context().CtxGetLimit(value, static_cast<CUlimit>(limit)));
}

void cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  check(in_context().CtxSetLimit(static_cast<CUlimit>(limit), value));
}

void cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  check(in_context().CtxGetStreamPriorityRange(least, greatest));
}

void cudaDeviceCanAccessPeer(int* can_access, int device, int peer) {
  check(driver().DeviceCanAccessPeer(can_access, device, peer));
}

void cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  check(in_context().CtxEnablePeerAccess(primary_context(peer), flags));
}

void cudaDeviceDisablePeerAccess(int peer) {
  check(in_context().CtxDisablePeerAccess(primary_context(peer)));
}

// With no profiler attached, the real ones do no more than this either.
void cudaProfilerStart() {
  in_context();
}

void cudaProfilerStop() {
  in_context();
}

}  // namespace simgpu::api
