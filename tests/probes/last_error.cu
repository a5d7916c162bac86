// Whether driver calls, good and failing, disturb the runtime's last error.
#include "tests/probes/probe.h"

__global__ void write_one(float* out, float value) {
  *out = value * 2;
}

void call_the_driver(float* out) {
  CUdevice device = 0;
  CHECK(DRIVER(cuDeviceGet)(&device, 0));
  CHECK(DRIVER(cuDeviceGet)(&device, 1 << 20) == CUDA_SUCCESS);
  write_one<<<1, 1>>>(out, 1);
}

int main() {
  float* out = device_zeros<float>(1);
  void* too_much = nullptr;
  report("failure", cudaMalloc(&too_much, size_t{1} << 46));
  call_the_driver(out);
  report("after_failure", cudaGetLastError());
  call_the_driver(out);
  report("after_success", cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
}
