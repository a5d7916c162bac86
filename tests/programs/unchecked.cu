// NaNs that are made by launches which cannot be checked, and writes that no scan can vouch for.
#include <nanwatch/nanwatch.h>

#include "scenario.h"

__global__ void root_through_table(const uintptr_t* table) {
  float* const values = reveal(table[blockIdx.x]);
  values[threadIdx.x] = sqrtf(values[threadIdx.x]);
}

// Its NaN is a missing value, which was there before any launch.
static float* with_a_missing_value() {
  return upload({1, NAN, 9, 16});
}

static void use_table(float* values) {
  float* const out = allocate<float>(4);
  root_through_table<<<1, 4>>>(hide(values));  // @through_table
  twice<<<1, 32>>>(out, values, 4);
  print(out, 4);
}

SCENARIO(through_a_table) {
  use_table(one_negative());
}

SCENARIO(through_a_table_over_a_checked_result) {
  float* const values = allocate<float>(4);
  twice<<<1, 32>>>(values, one_negative(), 4);
  use_table(values);
}

SCENARIO(through_a_table_and_straight_to_the_host) {
  float* const values = allocate<float>(4);
  twice<<<1, 32>>>(values, one_negative(), 4);
  root_through_table<<<1, 4>>>(hide(values));  // @straight
  print(values, 4);
}

SCENARIO(beside_a_missing_value) {
  use_table(with_a_missing_value());
}

SCENARIO(before_a_fault_elsewhere) {
  root_through_table<<<1, 4>>>(hide(upload({1, 4, 9, 16})));
  float* const out = allocate<float>(4);
  root<<<1, 32>>>(out, one_negative(), 4);  // @elsewhere
  print(out, 4);
}

__global__ void raise_exponent(int* bits) {
  bits[threadIdx.x] += 1 << 23;
}

SCENARIO(as_integers) {
  float* const values = allocate<float>(4);
  twice<<<1, 32>>>(values, upload({1, 1.5e38f, 1, 1}), 4);
  raise_exponent<<<1, 4>>>(reinterpret_cast<int*>(values));  // @as_integers
  print(values, 4);
}

SCENARIO(after_many_names) {
  float* const clean = upload({1, 2, 3, 4});
  for (int step = 0; step < 66'000; ++step)
    CHECK(nanwatch_check(clean, 4, NANWATCH_F32, nullptr, ("loss " + std::to_string(step)).c_str()));
  float* const out = allocate<float>(4);
  root<<<1, 32>>>(out, one_negative(), 4);  // @after_many_names
  print(out, 4);
}

static void capture_many_kernels(bool is_memory_full) {
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreate(&stream));
  float* const values = upload({0, 0, 0, 0});
  float* const in = one_negative();
  float* const out = allocate<float>(4);
  size_t free_bytes = 0, total_bytes = 0;
  CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
  if (is_memory_full) allocate<char>(free_bytes);
  cudaGraph_t large = nullptr, last = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int node = 0; node < 13'000; ++node) twice<<<1, 32, 0, stream>>>(values, values, 4);
  CHECK(cudaStreamEndCapture(stream, &large));

  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  root<<<1, 32, 0, stream>>>(out, in, 4);  // @after_many_graphs
  CHECK(cudaStreamEndCapture(stream, &last));
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, last));
  CHECK(cudaGraphLaunch(executable, stream));
  print(out, 4);
}

SCENARIO(after_many_graphs) {
  capture_many_kernels(false);
}

SCENARIO(after_many_graphs_in_full_memory) {
  capture_many_kernels(true);
}
