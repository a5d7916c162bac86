// launches routes | threads COUNT | time_empty COUNT | time_writing COUNT
#include <thread>
#include <vector>

#include "tests/probes/probe.h"

__global__ void write_one(float* out, float value) {
  *out = value * 2;
}

__global__ void count_one(int* out) {
  if (out != nullptr) ++*out;
}

void launch_by_each_route() {
  float* out = device_zeros<float>(1);
  float value = 1;
  void* arguments[] = {&out, &value};
  write_one<<<1, 1>>>(out, value);
  CHECK(cudaLaunchKernel(write_one, 1, 1, arguments));
  CHECK(cudaLaunchCooperativeKernel(write_one, 1, 1, arguments));
  const cudaLaunchConfig_t config{.gridDim = 1, .blockDim = 1};
  CHECK(cudaLaunchKernelEx(&config, write_one, out, value));
  CUfunction function = nullptr;
  CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(write_one)));
  CHECK(DRIVER(cuLaunchKernel)(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  report("launches", 5);
}

void launch_from_threads(long count) {
  constexpr int kThreads = 4;
  std::vector<std::jthread> threads;
  for (int i = 0; i < kThreads; ++i) {
    threads.emplace_back([count] {
      float* out = device_zeros<float>(1);
      cudaStream_t stream = new_stream();
      for (long launch = 0; launch < count / kThreads; ++launch) write_one<<<1, 1, 0, stream>>>(out, 1);
      CHECK(cudaGetLastError());
      CHECK(cudaStreamSynchronize(stream));
    });
  }
  report("launches", count / kThreads * kThreads);
}

// A kernel that writes no floats needs no scan.
void time_launches(long count, bool writing) {
  float* out = device_zeros<float>(1);
  const auto launch = [&] { writing ? write_one<<<1, 1>>>(out, 1) : count_one<<<1, 1>>>(nullptr); };
  launch();
  CHECK(cudaDeviceSynchronize());
  const double start = seconds_now();
  for (long i = 0; i < count; ++i) launch();
  CHECK(cudaDeviceSynchronize());
  report("microseconds", (seconds_now() - start) * 1e6 / count);
  report("launches", count + 1);
}

int main(int argc, char** argv) {
  const std::string_view mode = argument(argc, argv, 1);
  if (mode == "routes") {
    launch_by_each_route();
  } else if (mode == "threads") {
    launch_from_threads(number_argument(argc, argv, 2));
  } else {
    time_launches(number_argument(argc, argv, 2), mode == "time_writing");
  }
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
}
