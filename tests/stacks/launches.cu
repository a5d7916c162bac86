// Every line marked "site" reaches the runtime once, in this order. The mark names the calling function.
#include <cuda_runtime.h>

__global__ void plain(float* x) {
  *x += 1;
}

static __global__ void internal(float* x) {
  *x += 2;
}

extern "C" __global__ void unmangled(float* x) {
  *x += 3;
}

template <typename T, int kAmount>
__global__ void generic(T* x) {
  *x += kAmount;
}

namespace {
__global__ void anonymous(float* x) {
  *x += 4;
}
}  // namespace

template <typename Function>
__global__ void apply(Function function, float* x) {
  function(x);
}

namespace kernels {
__global__ void scale(float* x) {
  *x *= 2;
}
}  // namespace kernels

volatile int launches = 0;

__attribute__((noinline)) void each_kind(float* x) {
  plain<<<1, 1>>>(x);                                        // site each_kind
  internal<<<1, 1>>>(x);                                     // site each_kind
  unmangled<<<1, 1>>>(x);                                    // site each_kind
  generic<float, 5><<<1, 1>>>(x);                            // site each_kind
  anonymous<<<1, 1>>>(x);                                    // site each_kind
  apply<<<1, 1>>>([] __device__(float* y) { *y += 5; }, x);  // site each_kind
  cudaMalloc(&x, 4);                                         // site each_kind
  launches = 1;
}

namespace ops {
__attribute__((noinline)) void scale(float* x) {
  kernels::scale<<<1, 1>>>(x);  // site ops::scale
  launches = 2;
}
}  // namespace ops

__attribute__((noinline)) void cudaWork(float* x) {
  cudaMemset(x, 0, 4);  // site cudaWork
  launches = 3;
}

// When optimised, these leave no frame: the first two end with a jump, and the third is inlined.
__attribute__((noinline)) void ends_with_launch(float* x) {
  plain<<<1, 1>>>(x);  // site ends_with_launch
}

__attribute__((noinline)) cudaError_t ends_with_call(float* x) {
  return cudaMemset(x, 0, 4);  // site ends_with_call
}

inline void inlined(float* x) {
  generic<float, 6><<<1, 1>>>(x);  // site inlined
}

int main() {
  float* x = nullptr;
  each_kind(x);
  ops::scale(x);
  cudaWork(x);
  ends_with_launch(x);
  ends_with_call(x);
  inlined(x);
  launches = 4;
}
