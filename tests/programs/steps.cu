// GPU work for Python scripts that have no framework, so that they start quickly under every version.
#include <cuda_runtime.h>

__global__ void root_of(float* out, float value) {
  out[threadIdx.x] = sqrtf(value);
}

static float* result() {
  static float* const memory = [] {
    float* allocated = nullptr;
    cudaMalloc(&allocated, sizeof(float));
    return allocated;
  }();
  return memory;
}

extern "C" {

void start_root(int value) {
  root_of<<<1, 1>>>(result(), value);
}

float fetch() {
  float value = 0;
  cudaMemcpy(&value, result(), sizeof value, cudaMemcpyDeviceToHost);
  return value;
}

// The value escapes, and the program has not waited for it.
void start_fetch() {
  static float* const pinned = [] {
    float* allocated = nullptr;
    cudaMallocHost(&allocated, sizeof(float));
    return allocated;
  }();
  cudaMemcpyAsync(pinned, result(), sizeof(float), cudaMemcpyDeviceToHost);
}

void synchronize() {
  cudaDeviceSynchronize();
}
}
