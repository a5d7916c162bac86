// What nvcc's generated code asks of the runtime: registration, <<<>>>, symbols and the last error.
#include <cstdio>
#include <cstdlib>

#define EXPECT(condition)                                        \
  if (!(condition)) {                                            \
    std::fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
    std::exit(1);                                                \
  }

__constant__ float factor = 2;
__managed__ int launches = 0;

__global__ void scale(float* values) {
  values[threadIdx.x] = factor * threadIdx.x;
  if (threadIdx.x == 0) ++launches;
}

float last_of_four(float* values) {
  float last = 0;
  scale<<<1, 4>>>(values);
  EXPECT(cudaMemcpy(&last, values + 3, sizeof last, cudaMemcpyDeviceToHost) == cudaSuccess);
  return last;
}

int main() {
  float* values = nullptr;
  EXPECT(cudaMalloc(&values, size_t{1} << 50) == cudaErrorMemoryAllocation);
  EXPECT(cudaMalloc(&values, 4 * sizeof(float)) == cudaSuccess);
  EXPECT(cudaPeekAtLastError() == cudaErrorMemoryAllocation);
  EXPECT(cudaGetLastError() == cudaErrorMemoryAllocation);
  EXPECT(cudaGetLastError() == cudaSuccess);

  EXPECT(last_of_four(values) == 6);
  const float five = 5;
  EXPECT(cudaMemcpyToSymbol(factor, &five, sizeof five) == cudaSuccess);
  EXPECT(last_of_four(values) == 15);
  EXPECT(launches == 2);

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  cudaGraph_t graph = nullptr;
  size_t nodes = 0;
  EXPECT(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal) == cudaSuccess);
  scale<<<1, 4>>>(values);
  EXPECT(cudaStreamEndCapture(cudaStreamPerThread, &graph) == cudaSuccess);
  EXPECT(cudaGraphGetNodes(graph, nullptr, &nodes) == cudaSuccess && nodes == 1);
#endif

  scale<<<1, 2000>>>(values);
  EXPECT(cudaGetLastError() == cudaErrorInvalidConfiguration);

  scale<<<1, 5>>>(values);
  EXPECT(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
  EXPECT(cudaMalloc(&values, 16) == cudaErrorIllegalAddress);
  EXPECT(cudaDeviceReset() == cudaSuccess);
  EXPECT(cudaMalloc(&values, 16) == cudaSuccess);
  EXPECT(last_of_four(values) == 6);
}
