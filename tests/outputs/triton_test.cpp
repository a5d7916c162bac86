#include "tests/outputs/launches.h"

namespace nanwatch {
namespace {

constexpr uint64_t kNull = 0;

KernelModel model(const char* kernel) {
  static const ptx::Module module(read_text(SOURCE_FOLDER "/triton.ptx"));
  return KernelModel::build(kernel, &module, {});
}

TEST(Triton, MaskedBlocksAreExact) {
  for (const auto& [kernel, block] : {std::pair{"add", 256}, {"add_vectors", 1024}, {"add_short", 16}}) {
    for (const int n : {16, 1008, 4096, 1'000'000}) {
      const LaunchShape launch = shape((n + block - 1) / block, 128);
      const std::string all = " float32 exactly 0.." + std::to_string(4 * n);
      EXPECT_EQ(spell(model(kernel), true, launch, {kA, kB, kC, n, kNull, kNull}), "C" + all) << kernel;
      EXPECT_EQ(spell(model(kernel), false, launch, {kA, kB, kC, n, kNull, kNull}),
                ("A" + all).append("; B").append(all))
          << kernel;
    }
    EXPECT_EQ(model(kernel).gap(), "");
  }
}

TEST(Triton, RowsOfBfloat16) {
  const KernelModel softmax = model("softmax");
  EXPECT_EQ(spell(softmax, true, shape(50, 128), {kA, kB, 200, 200, kNull, kNull}),
            "A bfloat16 exactly 0..20000");
  EXPECT_EQ(spell(softmax, false, shape(50, 128), {kA, kB, 200, 200, kNull, kNull}),
            "B bfloat16 exactly 0..20000");
  EXPECT_EQ(spell(softmax, true, shape(50, 128), {kA, kB, 256, 200, kNull, kNull}),
            "A bfloat16 within 0..25488");
}

}  // namespace
}  // namespace nanwatch
