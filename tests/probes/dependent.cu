// dependent CYCLES: the first kernel lets the second start at once, and writes a NaN CYCLES later. The
// second overwrites it, so only a scan that runs between the two can see it.
#include "tests/probes/probe.h"

__global__ void writes_late(float* out, float zero, long cycles) {
  cudaTriggerProgrammaticLaunchCompletion();
  spin(cycles);
  *out = zero / zero;
}

__global__ void overwrites(float* out, float value) {
  cudaGridDependencySynchronize();
  *out = value * 2;
}

int main(int argc, char** argv) {
  int capability = 0;
  CHECK(cudaDeviceGetAttribute(&capability, cudaDevAttrComputeCapabilityMajor, 0));
  if (capability < 9) skip("dependent launches need compute capability 9.0");
  float* out = device_zeros<float>(1);
  cudaFuncAttributes loaded;
  CHECK(cudaFuncGetAttributes(&loaded, overwrites));

  cudaLaunchAttribute overlap{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{
      .gridDim = 1, .blockDim = 1, .stream = new_stream(), .attrs = &overlap, .numAttrs = 1};
  CHECK(cudaLaunchKernelEx(&config, writes_late, out, 0.0f, number_argument(argc, argv, 1)));
  CHECK(cudaLaunchKernelEx(&config, overwrites, out, 1.0f));
  CHECK(cudaStreamSynchronize(config.stream));
  float value = 0;
  CHECK(cudaMemcpy(&value, out, sizeof value, cudaMemcpyDeviceToHost));
  report("value", value);
}
