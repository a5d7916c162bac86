// handles OBSERVER: what kind of handle a <<<>>> launch passes to the driver.
#include "tests/probes/observer.h"
#include "tests/probes/probe.h"

__global__ void three_parameters(float* out, char flag, double value) {
  *out = flag * value;
}

int main(int argc, char** argv) {
  const char* observer = argument(argc, argv, 1);
  float* out = device_zeros<float>(1);
  FROM(observer, observe)();
  three_parameters<<<1, 1>>>(out, 1, 2);
  CHECK(cudaDeviceSynchronize());
  FROM(observer, describe_kernels)();
}
