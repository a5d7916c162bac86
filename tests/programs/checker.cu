// The programs behind the tests of Paddle's tensor checker, and ones for its settings.
#include <cuda_fp16.h>
#include <nanwatch/nanwatch.h>
#include <unistd.h>

#include <iostream>

#include "scenario.h"

#define POINTWISE(name, expression)                                         \
  __global__ void name(float* out, const float* x, const float* y, int n) { \
    if (const int i = thread_index(); i < n) out[i] = (expression);         \
  }

POINTWISE(pow_forward, powf(x[i], y[i]))
POINTWISE(pow_gradient, y[i] * powf(x[i], y[i] - 1))
POINTWISE(divide, x[i] / y[i])
POINTWISE(logarithm, logf(x[i]))

template <class T>
__global__ void add(T* out, const T* x, const T* y, int n) {
  if (const int i = thread_index(); i < n) out[i] = x[i] + y[i];
}

SCENARIO(reciprocal_of_zeros) {
  std::vector<float> x(40, 0.5f);
  std::fill_n(x.begin(), 4, 0.f);
  float* const out = allocate<float>(40);
  divide<<<1, 64>>>(out, upload(std::vector<float>(40, 1)), upload(x), 40);
  download(out, 40);
}

SCENARIO(log_of_mixed_signs) {
  std::vector<float> x(32 * 32);
  std::srand(1);
  for (float& value : x) value = std::rand() % 2 * (std::rand() % 2000 - 1000) / 100.f;
  float* const out = allocate<float>(x.size());
  logarithm<<<4, 256>>>(out, upload(x), nullptr, x.size());
  int negative = 0;
  int zero = 0;
  for (const float value : x) (value < 0 ? negative : zero) += value <= 0;
  std::printf("num_nan=%d, num_inf=%d\n", negative, zero);
  download(out, x.size());
}

SCENARIO(sums) {
  add<<<1, 32>>>(allocate<float>(4), upload({2, 3, 4, 0}), upload({1, 5, 2, 0}), 4);
  add<<<1, 32>>>(allocate<__half>(4), upload<__half>({2, 3, 4, 0}), upload<__half>({1, 5, 2, 0}), 4);
  CHECK(cudaDeviceSynchronize());
}

SCENARIO(beyond_half_range) {
  float* const out = allocate<float>(2);
  twice<<<1, 32>>>(out, upload({1, 2}), 2);
  twice<<<1, 32>>>(out, upload({1, 50000}), 2);
  twice<<<1, 32>>>(out, upload({1, 1e-9f}), 2);
  CHECK(cudaDeviceSynchronize());
}

__global__ void update(float* weights, int n) {
  if (const int i = thread_index(); i < n) weights[i] *= 0.5f;
}

// The same NaN is written to the same place on every step.
void train(bool marks_steps) {
  float* const x = upload({1, 0, 0});
  float* const y = upload({0, 0, 1});
  float* const weights = upload({1, 2, 3});
  float* const out = allocate<float>(3);
  float* const gradient = allocate<float>(3);
  for (int step = 0; step < 5; ++step) {
    std::printf("step %d\n", step);
    pow_forward<<<1, 32>>>(out, x, y, 3);
    pow_gradient<<<1, 32>>>(gradient, x, y, 3);  // @train
    download(gradient, 3);
    update<<<1, 32>>>(weights, 3);
    if (marks_steps) nanwatch_step();
  }
}

SCENARIO(five_steps) {
  train(false);
}

SCENARIO(five_marked_steps) {
  train(true);
}

SCENARIO(paused) {
  float* const in = one_negative();
  float* const roots = allocate<float>(4);
  float* const out = allocate<float>(4);
  nanwatch_pause();
  root<<<1, 32>>>(roots, in, 4);
  nanwatch_resume();
  twice<<<1, 32>>>(out, roots, 4);
  download(out, 4);
  std::printf("excused\n");
  root<<<1, 32>>>(out, in, 4);  // @paused
  download(out, 4);
}

SCENARIO(asks) {
  float* const in = one_negative();
  float* const out = allocate<float>(4);
  root<<<1, 32>>>(out, in, 4);  // @asks
  std::printf("%lld\n", nanwatch_check(in, 4, NANWATCH_F32, nullptr, "in"));
  std::printf("%lld\n", nanwatch_check(in, 1 << 30, NANWATCH_F32, nullptr, "beyond"));
  std::printf("%lld\n", nanwatch_check(out, 4, NANWATCH_F32, nullptr, "out"));
}

SCENARIO(buffered_output) {
  std::ios::sync_with_stdio(false);
  std::cout << "from cout\n";
  float* const out = allocate<float>(4);
  root<<<1, 32>>>(out, one_negative(), 4);
  print(out, 4);
}

SCENARIO(copies_and_never_waits) {
  float* host = nullptr;
  CHECK(cudaMallocHost(&host, 4 * sizeof(float)));
  float* const out = allocate<float>(4);
  root<<<1, 32>>>(out, one_negative(), 4);  // @copies_and_never_waits
  CHECK(cudaMemcpyAsync(host, out, 4 * sizeof(float), cudaMemcpyDeviceToHost));
  sleep(120);
}

__attribute__((noinline)) void innermost(float* out, const float* in) {
  root<<<1, 32>>>(out, in, 4);  // @innermost
  CHECK(cudaGetLastError());
}

SCENARIO(nested_calls) {
  float* const out = allocate<float>(4);
  innermost(out, one_negative());  // @caller
  print(out, 4);
}
