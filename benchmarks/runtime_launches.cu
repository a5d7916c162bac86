// Nanoseconds of the host's time for a launch through the runtime, which is where CUPTI's callbacks fire.
#include <chrono>
#include <cstdio>

__global__ void twice(float* values) {
  values[threadIdx.x] *= 2;
}

int main() {
  constexpr int kBursts = 20;
  constexpr int kBurst = 400;
  float* values = nullptr;
  cudaMalloc(&values, 32 * sizeof(float));
  cudaMemset(values, 0, 32 * sizeof(float));
  std::chrono::duration<double, std::nano> spent{};
  for (int burst = -1; burst < kBursts; ++burst) {
    const auto start = std::chrono::steady_clock::now();
    for (int launch = 0; launch < kBurst; ++launch) twice<<<1, 32>>>(values);
    if (burst >= 0) spent += std::chrono::steady_clock::now() - start;
    if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  }
  std::printf("%.0f\n", spent.count() / (kBursts * kBurst));
}
