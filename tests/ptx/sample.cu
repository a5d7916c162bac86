// Has what makes PTX hard to read: variables, calls, inline assembly and a struct parameter.
#include <cuda_fp16.h>

#include <cstdio>

__device__ const char* greeting = "a { in a string";
__constant__ float weights[3] = {1, 2, 3};
__managed__ int launches;

struct alignas(16) Options {
  float power;
  int count;
};

extern "C" __global__ void __launch_bounds__(128) sample(bool verbose, __half* out, Options options) {
  if (threadIdx.x < options.count) out[threadIdx.x] = hexp(powf(weights[threadIdx.x % 3], options.power));
  if (verbose) printf("%s %d\n", greeting, launches);
}
