// Sixteen threads on two devices allocate, launch, capture and free. Each plants one NaN, in a kernel of
// its own, and makes harmless ones in memory that the others are about to be given.
#include <random>
#include <thread>
#include <utility>

#include "scenario.h"

constexpr int kThreads = 16;
constexpr int kRounds = 6;

template <int thread>
__global__ void planted(float* out, const float* in, int n) {
  if (const int i = thread_index(); i < n) out[i] = logf(in[i]);
}

__global__ void scatter(float* out, const int* places, const float* in) {
  out[places[threadIdx.x]] = in[threadIdx.x];
}

template <int thread>
void work(int devices, unsigned seed) {
  std::minstd_rand random(seed * kThreads + thread + 1);
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  CHECK(cudaThreadExchangeStreamCaptureMode(&mode));
  CHECK(cudaSetDevice(thread % devices));
  const int guilty_round = random() % kRounds;
  for (int round = 0; round < kRounds; ++round) {
    cudaStream_t stream = nullptr;
    float* in = nullptr;
    float* out = nullptr;
    int* places = nullptr;
    float host[] = {1, 2, round == guilty_round ? -3.f : 3.f, 4};
    const int order[] = {3, 2, 1, 0};
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaMallocAsync(&in, sizeof host, stream));
    CHECK(cudaMallocAsync(&places, sizeof order, stream));
    const bool is_pooled = random() % 2;
    CHECK(is_pooled ? cudaMallocAsync(&out, sizeof host, stream) : cudaMalloc(&out, sizeof host));
    CHECK(cudaMemcpyAsync(in, host, sizeof host, cudaMemcpyHostToDevice, stream));
    CHECK(cudaMemcpyAsync(places, order, sizeof order, cudaMemcpyHostToDevice, stream));

    const bool is_captured = random() % 2;
    if (is_captured) CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    scatter<<<1, 4, 0, stream>>>(out, places, in);
    planted<thread><<<1, 32, 0, stream>>>(in, out, 4);  // @planted
    twice<<<1, 32, 0, stream>>>(out, in, 4);
    if (is_captured) {
      cudaGraph_t graph = nullptr;
      cudaGraphExec_t executable = nullptr;
      CHECK(cudaStreamEndCapture(stream, &graph));
      CHECK(cudaGraphInstantiate(&executable, graph));
      CHECK(cudaGraphLaunch(executable, stream));
      CHECK(cudaGraphDestroy(graph));
      CHECK(cudaGraphExecDestroy(executable));
    }
    CHECK(cudaMemcpyAsync(host, out, sizeof host, cudaMemcpyDeviceToHost, stream));
    CHECK(std::isnan(host[1]) != (round == guilty_round));

    root<<<1, 32, 0, stream>>>(in, out, 4);
    CHECK(cudaFreeAsync(in, stream));
    CHECK(cudaFreeAsync(places, stream));
    if (!is_pooled) CHECK(cudaStreamSynchronize(stream));
    CHECK(is_pooled ? cudaFreeAsync(out, stream) : cudaFree(out));
    CHECK(cudaStreamDestroy(stream));
  }
}

template <int... thread>
void run_all(std::integer_sequence<int, thread...>) {
  int devices = 0;
  CHECK(cudaGetDeviceCount(&devices));
  const std::jthread threads[] = {std::jthread(work<thread>, std::min(devices, 2), std::atoi(argument))...};
}

SCENARIO(together) {
  run_all(std::make_integer_sequence<int, kThreads>());
  CHECK(cudaDeviceSynchronize());
}
