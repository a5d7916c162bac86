// Kernels that differ in which elements they touch.
#include <cassert>
#include <cstddef>

#define GLOBAL_INDEX (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void guarded(float* out, const float* in, int n) {
  const int i = GLOBAL_INDEX;
  if (i < n) out[i] = in[i] * 2;
}

__global__ void early_return(float* out, const float* in, size_t n) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= n) return;
  out[i] = logf(in[i]);
}

__global__ void unsigned_index(float* out, const float* in, unsigned n) {
  const unsigned i = GLOBAL_INDEX;
  assert(out != nullptr);
  if (i < n) out[i] = sinf(in[i]);
}

__global__ void unguarded(float* out) {
  out[GLOBAL_INDEX] += 1;
}

__global__ void with_base(float* out, int base, int n) {
  const int i = GLOBAL_INDEX;
  if (i < n) out[base + i] = i;
}

__global__ void vectors(float4* out, const float4* in, int n) {
  const int i = GLOBAL_INDEX;
  if (i >= n) return;
  const float4 v = in[i];
  out[i] = make_float4(v.x * 2, v.y * 2, v.z * 2, v.w * 2);
}

__global__ void both_arms(float* out, const float* in, int n, int* count) {
  const int i = GLOBAL_INDEX;
  if (i >= n) return;
  if (in[i] > 0 && in[i] < 5) {
    out[i] = sqrtf(in[i]);
    atomicAdd(count, 1);
  } else {
    __threadfence();
    out[i] = in[i] / 3;
  }
}

__global__ void one_arm(float* out, const float* in, int n) {
  const int i = GLOBAL_INDEX;
  if (i < n && in[i] > 0) out[i] = in[i] * 2;
}

__global__ void grid_stride(float* out, const float* in, int n) {
  for (int i = GLOBAL_INDEX; i < n; i += gridDim.x * blockDim.x) out[i] = in[i] * 2;
}

__global__ void grid_stride_wide(float* out, const float* in, size_t n) {
  for (size_t i = GLOBAL_INDEX; i < n; i += size_t{gridDim.x} * blockDim.x) out[i] = in[i] * 2;
}

__global__ void grid_stride_unrolled(float* out, const float* in, int n) {
  const int stride = gridDim.x * blockDim.x;
#pragma unroll 4
  for (int i = GLOBAL_INDEX; i < n; i += stride) out[i] = in[i] * 2;
}

__global__ void grid_stride_mixed(float* out, const float* in, long n) {
  for (int i = GLOBAL_INDEX; i < n; i += gridDim.x * blockDim.x) out[i] = in[i] * 2;
}

__global__ void serial(float* out, const float* in, int n) {
  if (GLOBAL_INDEX != 0) return;
  for (int i = 0; i < n; ++i) out[i] = in[i] * 2;
}

__global__ void pitched(float* out, int height, int width, int pitch) {
  const int column = GLOBAL_INDEX;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < height && column < width) out[row * pitch + column] = row;
}

__global__ void rows(float* out, const float* in, int width) {
  for (int j = threadIdx.x; j < width; j += blockDim.x) out[blockIdx.x * width + j] = in[j] + 1;
}

__global__ void product(float* out, const float* a, const float* b, int m, int n, int k) {
  const int column = GLOBAL_INDEX;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= m || column >= n) return;
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[i * n + column];
  out[row * n + column] = sum;
}

__global__ void block_sums(float* out, const float* in, int n) {
  __shared__ float partial[256];
  const int i = GLOBAL_INDEX;
  partial[threadIdx.x] = i < n ? in[i] : 0;
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = partial[0];
}

__global__ void warp_sums(float* out, const float* in) {
  float sum = in[GLOBAL_INDEX];
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
  if (threadIdx.x % 32 == 0) out[GLOBAL_INDEX / 32] = sum;
}

__global__ void total(float* out, const float* in, int n) {
  const int i = GLOBAL_INDEX;
  if (i < n) atomicAdd(out, in[i]);
}

__global__ void every_other(float* out, const float* in, int n) {
  const int i = GLOBAL_INDEX;
  if (i < n) out[2 * i] = in[i] * 2;
}

__global__ void stencil(float* out, const float* in, int n) {
  const int i = GLOBAL_INDEX;
  if (i > 0 && i < n - 1) out[i] = in[i - 1] + in[i + 1];
}

__global__ void reversed(float* out, const float* in, int n) {
  for (int i = n - 1 - GLOBAL_INDEX; i >= 0; i -= gridDim.x * blockDim.x) out[i] = in[n - 1 - i] * 2;
}

__global__ void divided(float* out, const float* in, int n) {
  const int i = GLOBAL_INDEX;
  if (i < n) out[i % 7 * (n / 7 + 1) + i / 7] = in[i] * 2;
}

__global__ void triangle(float* out, const float* in, int n) {
  const int i = GLOBAL_INDEX;
  for (int j = 0; j <= i && i < n && j < 9; ++j) out[i * 9 + j] = in[j] * 2;
}

__global__ void scatter(float* out, const int* index, int n) {
  const int i = GLOBAL_INDEX;
  if (i < n) out[index[i]] = i;
}

__global__ void until_negative(float* out, const float* in, int n) {
  for (int i = GLOBAL_INDEX; i < n; i += gridDim.x * blockDim.x) {
    if (in[i] < 0) break;
    out[i] = in[i] * 2;
  }
}
