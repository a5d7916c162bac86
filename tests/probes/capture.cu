// Captures in global mode while another thread launches, replays three times, then recaptures and updates.
// Only the updated graph makes a NaN.
#include <thread>

#include "tests/probes/probe.h"

__global__ void add_ratio(float* out, float top, float bottom) {
  *out += top / bottom;
}

__global__ void bystander(float* out, float value) {
  *out = value * 2;
}

cudaGraph_t capture(cudaStream_t stream, float* out, float operand) {
  float* other_out = device_zeros<float>(1);
  cudaStream_t other_stream = new_stream();
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  std::jthread([&] {
    bystander<<<1, 1, 0, other_stream>>>(other_out, 1);
    CHECK(cudaGetLastError());
  }).join();
  const int line = __LINE__ + 1;
  add_ratio<<<1, 1, 0, stream>>>(out, operand, operand);
  CHECK(cudaStreamEndCapture(stream, &graph));
  report("line", line);
  return graph;
}

int main() {
  float* out = device_zeros<float>(1);
  cudaStream_t stream = new_stream();
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, capture(stream, out, 1)));
  for (int replay = 0; replay < 3; ++replay) CHECK(cudaGraphLaunch(executable, stream));
  CHECK(cudaStreamSynchronize(stream));
  float sum = 0;
  CHECK(cudaMemcpy(&sum, out, sizeof sum, cudaMemcpyDeviceToHost));
  report("sum", sum);

  cudaGraphExecUpdateResultInfo update;
  CHECK(cudaGraphExecUpdate(executable, capture(stream, out, 0), &update));
  CHECK(cudaGraphLaunch(executable, stream));
  CHECK(cudaDeviceSynchronize());
}
