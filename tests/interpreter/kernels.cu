// Kernels whose PTX comes from nvcc, for the idioms that nobody would write by hand.
#include <cooperative_groups.h>

#include <cassert>
#include <cstdio>

template <class T>
__device__ void apply_library(const T* inputs, T* outputs) {
  const T x = inputs[threadIdx.x];
  const T results[] = {exp(x), log(x), sin(x), tanh(x), pow(x, T(1.5)), erf(x), fmod(x, T(3)), 1 / sqrt(x)};
  for (int i = 0; i < 8; ++i) outputs[8 * threadIdx.x + i] = results[i];
}

extern "C" __global__ void library_f32(const float* inputs, float* outputs) {
  apply_library(inputs, outputs);
}
extern "C" __global__ void library_f64(const double* inputs, double* outputs) {
  apply_library(inputs, outputs);
}

__device__ __noinline__ int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

extern "C" __global__ void recurse(int* outputs) {
  outputs[threadIdx.x] = fibonacci(threadIdx.x % 10);
}

__device__ __noinline__ void descend(volatile int* outer) {
  volatile int inner[4] = {*outer};
  if (*outer == 0) descend(inner);
  *outer = inner[0];
}

extern "C" __global__ void recurse_for_ever(int* zero) {
  descend(zero);
}

struct Shape {
  __device__ virtual int area(int side) const = 0;
};
struct Square : Shape {
  __device__ int area(int side) const override { return side * side; }
};
struct Cube : Shape {
  __device__ int area(int side) const override { return 6 * side * side; }
};

extern "C" __global__ void call_virtual(int* outputs) {
  const Square square;
  const Cube cube;
  const Shape* volatile shapes[] = {&square, &cube};
  outputs[threadIdx.x] = shapes[threadIdx.x % 2]->area(threadIdx.x);
}

struct Table {
  long values[4];
};

__constant__ int primes[4] = {2, 3, 5, 7};
__device__ double halves[2] = {0.5, 1.5};
__device__ double* second_half = &halves[1];

__device__ __noinline__ long by_reference(const Table& table, int index) {
  return table.values[index];
}
__device__ __noinline__ Table by_value(Table table, int index) {
  table.values[index] *= primes[index];
  return table;
}

extern "C" __global__ void use_parameters(long* outputs, const __grid_constant__ Table first, Table second) {
  const int i = threadIdx.x;
  outputs[i] =
      by_reference(first, i) + by_value(second, i).values[i] + static_cast<long>(*second_half * 2000);
}

extern "C" __global__ void place_in_grid(int* outputs) {
  const auto grid = cooperative_groups::this_grid();
  outputs[grid.thread_rank()] =
      threadIdx.x + 10 * threadIdx.y + 100 * threadIdx.z + 1000 * blockIdx.y + 10000 * blockIdx.z;
}

extern "C" __global__ void reverse_across_grid(int* values) {
  const auto grid = cooperative_groups::this_grid();
  const int theirs = values[grid.size() - 1 - grid.thread_rank()];
  grid.sync();
  values[grid.thread_rank()] = theirs;
}

extern "C" __global__ void print() {
  printf("%d%% %s %5.2f %lld %c\n", threadIdx.x, "of", 2.5F, -(1LL << 40), 'x');
}

extern "C" __global__ void check_index() {
  assert(threadIdx.x < 35);
}
