// cuRAND's uniform and normal floats. They follow the seed, but are not the numbers that NVIDIA's gives.
#include <random>

#include "libraries/launcher.h"
#include "libraries/tensor.h"

namespace simgpu {
namespace {

constexpr int kNotInitialized = 101;
constexpr int kLaunchFailure = 201;
constexpr int kInternalError = 999;

struct Generator {
  CUstream stream = nullptr;
  uint64_t seed = 0;
  uint64_t draws = 0;
};

struct Draw {
  Tensor target;
  bool is_normal = false;
  float mean = 0;
  float deviation = 1;
  uint64_t seed = 0;

  void run(const DeviceMemory& memory) const {
    std::mt19937_64 bits(seed);
    std::normal_distribution<float> normal;
    std::vector<float> values(target.count());
    // A uniform number may be 1, but not 0.
    for (float& value : values)
      value = is_normal ? mean + deviation * normal(bits) : static_cast<float>((bits() >> 40) + 1) * 0x1p-24F;
    target.store(memory, values);
  }
};

template <typename Body>
int with_generator(Generator* generator, const Body& body) {
  return generator ? status_of<int>(body) : kNotInitialized;
}

int generate(Generator* generator, float* values, size_t count, Draw draw) {
  return with_generator(generator, [&] {
    draw.target = {values, CUDA_R_32F, {static_cast<int64_t>(count), 1, 1, 1, 1}, {1}};
    draw.seed = generator->seed + (++generator->draws << 32);
    require(launch("random_kernel", generator->stream, draw) == CUDA_SUCCESS, kLaunchFailure);
  });
}

}  // namespace
}  // namespace simgpu

using namespace simgpu;

#define EXPORT extern "C" [[gnu::visibility("default")]]

EXPORT int curandCreateGenerator(void** generator, int /*algorithm*/) {
  *generator = new Generator;
  return 0;
}

EXPORT int curandDestroyGenerator(void* generator) {
  delete static_cast<Generator*>(generator);
  return 0;
}

EXPORT int curandSetStream(void* handle, CUstream stream) {
  auto* const generator = static_cast<Generator*>(handle);
  return with_generator(generator, [&] { generator->stream = stream; });
}

EXPORT int curandSetPseudoRandomGeneratorSeed(void* handle, unsigned long long seed) {
  auto* const generator = static_cast<Generator*>(handle);
  return with_generator(generator, [&] { *generator = {generator->stream, seed}; });
}

EXPORT int curandGenerateUniform(void* generator, float* values, size_t count) {
  return generate(static_cast<Generator*>(generator), values, count, {});
}

EXPORT int curandGenerateNormal(void* generator, float* values, size_t count, float mean, float deviation) {
  return generate(static_cast<Generator*>(generator), values, count, {{}, true, mean, deviation});
}

EXPORT int curandGenerateLogNormal() {
  return refuse("curandGenerateLogNormal", kInternalError);
}

EXPORT int curandGenerateLogNormalDouble() {
  return refuse("curandGenerateLogNormalDouble", kInternalError);
}
