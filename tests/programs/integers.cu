// Kernels that read floats and store only integers.
#include "scenario.h"

__global__ void threshold(const float* values, int* flags) {
  flags[threadIdx.x] = values[threadIdx.x] > 0.5f;
}

__global__ void find_nans(const float* values, int* flags) {
  flags[threadIdx.x] = isnan(values[threadIdx.x]);
}

__global__ void find_unequal(const float* values, int* flags) {
  flags[threadIdx.x] = values[threadIdx.x] != values[threadIdx.x];
}

__global__ void find_finite(const float* values, int* flags) {
  flags[threadIdx.x] = isfinite(values[threadIdx.x]);
}

void flag_a_nan(void (*kernel)(const float*, int*)) {
  float* const values = one_negative();
  twice<<<1, 4>>>(values, values, 4);
  root<<<1, 4>>>(values, values, 4);  // @root
  int* const flags = allocate<int>(4);
  kernel<<<1, 4>>>(values, flags);
  print(flags, 4);
}

SCENARIO(compared) {
  flag_a_nan(threshold);
}

SCENARIO(tested_by_isnan) {
  flag_a_nan(find_nans);
}

SCENARIO(tested_by_inequality) {
  flag_a_nan(find_unequal);
}

SCENARIO(tested_by_isfinite) {
  flag_a_nan(find_finite);
}
