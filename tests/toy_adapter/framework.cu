// A made-up framework that knows nothing of nanwatch. Python calls its toy_api_* functions, which go through
// the three that an adapter can interpose on.
#include <cmath>
#include <cstdint>
#include <cstring>

struct ToyTensor {
  float* data;
  int64_t count;
  int is_on_gpu;
};

struct ToyOperator {
  const char* name;
  ToyTensor input;
  ToyTensor output;
};

namespace {

__host__ __device__ float apply(bool is_log, float x) {
  return is_log ? logf(x) : x - 1;
}

// Each operator leaves NaN in its output between its two kernels, so they must be checked as one.
__global__ void prepare(const float* input, float* output) {
  output[threadIdx.x] = sqrtf(-1 - fabsf(input[threadIdx.x]));
}

__global__ void compute(bool is_log, const float* input, float* output) {
  output[threadIdx.x] = apply(is_log, input[threadIdx.x]);
}

}  // namespace

extern "C" {

void toy_run(const ToyOperator* op) {
  const bool is_log = std::strcmp(op->name, "toy::log") == 0;
  if (!op->output.is_on_gpu) {
    for (int64_t at = 0; at < op->output.count; ++at) op->output.data[at] = apply(is_log, op->input.data[at]);
    return;
  }
  prepare<<<1, op->output.count>>>(op->input.data, op->output.data);
  compute<<<1, op->output.count>>>(is_log, op->input.data, op->output.data);
}

void toy_backward(const ToyTensor*) {}

void toy_step() {
  cudaDeviceSynchronize();
}

float* toy_api_upload(const float* values, int64_t count) {
  float* data = nullptr;
  cudaMalloc(&data, count * sizeof(float));
  cudaMemcpy(data, values, count * sizeof(float), cudaMemcpyHostToDevice);
  return data;
}

void toy_api_run(const char* name, const ToyTensor* input, const ToyTensor* output) {
  const ToyOperator op{name, *input, *output};
  toy_run(&op);
}

void toy_api_learn_from(const ToyTensor* loss) {
  toy_backward(loss);
  toy_step();
}

}  // extern "C"
