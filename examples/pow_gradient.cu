// The gradient of x**y with respect to x is y * x**(y-1). At x = 0, y = 0 that is 0 * Inf, which is NaN.
// Nothing here knows about nanwatch:  nanwatch run ./pow_gradient
#include <cstdio>
#include <initializer_list>

__global__ void pow_gradient(const float* x, const float* y, float* gradient, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) gradient[i] = y[i] * powf(x[i], y[i] - 1);
}

__global__ void descend(float* x, const float* gradient, float rate, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] -= rate * gradient[i];
}

int main() {
  constexpr int n = 3;
  float host_x[n] = {1, 0, 3};
  const float host_y[n] = {0.2f, 0, 0.5f};

  float *x, *y, *gradient;
  for (float** array : {&x, &y, &gradient}) cudaMalloc(array, sizeof host_x);
  cudaMemcpy(x, host_x, sizeof host_x, cudaMemcpyHostToDevice);
  cudaMemcpy(y, host_y, sizeof host_y, cudaMemcpyHostToDevice);

  pow_gradient<<<1, 32>>>(x, y, gradient, n);
  descend<<<1, 32>>>(x, gradient, 0.1f, n);

  const cudaError_t status = cudaMemcpy(host_x, x, sizeof host_x, cudaMemcpyDeviceToHost);
  if (status != cudaSuccess) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    return 1;
  }
  std::printf("x = %g %g %g\n", host_x[0], host_x[1], host_x[2]);
}
