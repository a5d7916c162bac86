// One kernel spins until another, launched later on another stream, has run.
#include "tests/probes/probe.h"

constexpr long kPatience = 10'000'000'000;  // cycles: several seconds

__global__ void waits(volatile int* flags, float* out, float value) {
  const long start = clock64();
  while (flags[0] == 0 && clock64() - start < kPatience) {
  }
  flags[1] = flags[0];
  *out = value * 2;
}

__global__ void releases(volatile int* flags, float* out, float value) {
  flags[0] = 1;
  *out = value * 2;
}

int main() {
  int* flags = device_zeros<int>(2);
  float* outs[] = {device_zeros<float>(1), device_zeros<float>(1)};
  cudaStream_t streams[] = {new_stream(), new_stream()};
  // Lazy loading of the second kernel would itself wait for the first.
  cudaFuncAttributes loaded;
  CHECK(cudaFuncGetAttributes(&loaded, releases));
  waits<<<1, 1, 0, streams[0]>>>(flags, outs[0], 1);
  releases<<<1, 1, 0, streams[1]>>>(flags, outs[1], 1);
  CHECK(cudaDeviceSynchronize());
  int met = 0;
  CHECK(cudaMemcpy(&met, flags + 1, sizeof met, cudaMemcpyDeviceToHost));
  report("met", met);
}
