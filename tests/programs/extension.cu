// A Python extension that launches its own kernel, with no framework's knowledge.
__global__ void root(float* out, const float* in, int n) {
  if (const int i = threadIdx.x; i < n) out[i] = sqrtf(in[i]);
}

extern "C" void launch_root(float* out, const float* in, int n) {
  root<<<1, 32>>>(out, in, n);
}
