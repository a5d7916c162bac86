#include <cuda_bf16.h>
#include <cuda_fp16.h>

extern "C" __global__ void twice(float* out, const float* in, int n) {
  if (const int i = blockIdx.x * blockDim.x + threadIdx.x; i < n) out[i] = 2 * in[i];
}

// The rival of the scan: one element at a time, and one atomic for each block, as Paddle's checker does it.
template <class Element>
__device__ void add_statistics(const Element* values, size_t count, float* totals) {
  __shared__ float shared[4];
  if (threadIdx.x < 4) shared[threadIdx.x] = 0;
  __syncthreads();
  float sums[4] = {};
  float least = INFINITY;
  float most = -INFINITY;
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += size_t{gridDim.x} * blockDim.x) {
    const float value = static_cast<float>(values[i]);
    sums[0] += isnan(value);
    sums[1] += isinf(value);
    sums[2] += value == 0;
    sums[3] += value / count;
    least = fminf(least, value);
    most = fmaxf(most, value);
  }
  for (int k = 0; k < 4; ++k) atomicAdd(&shared[k], sums[k] + (least > most));
  __syncthreads();
  if (threadIdx.x < 4) atomicAdd(&totals[threadIdx.x], shared[threadIdx.x]);
}

#define STATISTICS(name, Element)                                                                    \
  extern "C" __global__ void statistics_##name(const Element* values, size_t count, float* totals) { \
    add_statistics(values, count, totals);                                                           \
  }
STATISTICS(fp64, double)
STATISTICS(fp32, float)
STATISTICS(fp16, __half)
STATISTICS(bf16, __nv_bfloat16)
