// A Python extension that launches its own kernel, with no framework's knowledge.
__global__ void root(float* out, const float* in, int n) {
  if (const int i = threadIdx.x; i < n) out[i] = sqrtf(in[i]);
}

extern "C" void launch_root(float* out, const float* in, int n) {
  root<<<1, 32>>>(out, in, n);
}

// The second capture reads memory that the first does not, so they have different things to scan.
extern "C" int update_graph() {
  float* buffers[4];
  for (float*& buffer : buffers) {
    cudaMalloc(&buffer, 4 * sizeof(float));
    cudaMemset(buffer, 0, 4 * sizeof(float));
  }
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  const auto capture = [&](const float* second_input) {
    cudaGraph_t graph = nullptr;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    root<<<1, 32, 0, stream>>>(buffers[1], buffers[0], 4);
    root<<<1, 32, 0, stream>>>(buffers[2], second_input, 4);
    cudaStreamEndCapture(stream, &graph);
    return graph;
  };
  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiate(&executable, capture(buffers[1]));
  cudaGraphExecUpdateResultInfo result{};
  return cudaGraphExecUpdate(executable, capture(buffers[3]), &result);
}
