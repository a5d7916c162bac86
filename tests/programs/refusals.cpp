// Calls the real cuDNN's batch norm with arguments that it refuses before it would need a GPU.
// Usage: refusals FAULT. It is also built as a library, and with every call made through dlsym.
#include <cudnn.h>
#include <dlfcn.h>

#include <cstdio>
#include <string>
#include <vector>

#ifdef CUDNN_PATH
#define CUDNN(name) reinterpret_cast<decltype(&name)>(dlsym(dlopen(CUDNN_PATH, RTLD_NOW), #name))
#else
#define CUDNN(name) name
#endif

namespace {

cudnnTensorDescriptor_t describe(const std::vector<int>& sizes, cudnnDataType_t type = CUDNN_DATA_FLOAT) {
  std::vector<int> strides(sizes.size(), 1);
  for (size_t dim = sizes.size() - 1; dim > 0; --dim) strides[dim - 1] = strides[dim] * sizes[dim];
  cudnnTensorDescriptor_t tensor = nullptr;
  CUDNN(cudnnCreateTensorDescriptor)(&tensor);
  CUDNN(cudnnSetTensorNdDescriptor)(tensor, type, static_cast<int>(sizes.size()), sizes.data(),
                                    strides.data());
  return tensor;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int refuse(const char* name) {
  const std::string fault = name;
  if (fault == "empty") return !describe({0, 100, 1, 1});
  if (fault == "huge") return !describe({1 << 16, 1 << 15, 1, 1});
  if (fault == "no_gpu") {
    cudnnHandle_t handle = nullptr;
    return CUDNN(cudnnCreate)(&handle);
  }

  std::vector<int> shape{8, 100, 1, 1};
  std::vector<int> channels{1, fault == "channels" ? 64 : 100, 1, 1};
  if (fault == "rows") shape[0] = 130644;
  if (fault == "rows_per_activation") shape[0] = 300000;
  if (fault == "rank") shape.pop_back();
  if (fault == "rank") channels.pop_back();
  const auto mode = fault == "rows_per_activation" ? CUDNN_BATCHNORM_PER_ACTIVATION : CUDNN_BATCHNORM_SPATIAL;
  const auto x = describe(shape);
  const auto y = fault == "shapes" ? describe({9, 100, 1, 1}) : x;
  const auto p = describe(channels, fault == "half" ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT);
  const double e = fault == "epsilon" ? -1 : 1e-5;
  float a = 1;
  float* const m = fault == "null" ? nullptr : &a;

  const auto infer = CUDNN(cudnnBatchNormalizationForwardInference);
  const int status = infer(nullptr, mode, &a, &a, x, &a, y, &a, p, &a, &a, m, &a, e);  // @refused
  std::fprintf(stderr, "returned %d\n", status);
  return status;
}

int main(int argc, char** argv) {
  return argc == 2 && refuse(argv[1]) != 0;
}
