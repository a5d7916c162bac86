#include "tests/outputs/launches.h"

namespace nanwatch {
namespace {

struct Extents : CompiledKernels {
  Extents() : CompiledKernels("extents") {}
};
FOR_EACH_BUILD(Extents);

TEST_P(Extents, AGuardBoundsWritesAndReads) {
  EXPECT_EQ(writes("guarded", shape(4, 256), {kA, kB, 1000}), "A float32 exactly 0..4000");
  EXPECT_EQ(reads("guarded", shape(4, 256), {kA, kB, 1000}), "B float32 exactly 0..4000");
  EXPECT_EQ(writes("early_return", shape(4, 256), {kA, kB, size_t{1000}}), "A float32 exactly 0..4000");
  EXPECT_EQ(writes("unsigned_index", shape(4, 256), {kA, kB, 1000}), "A float32 exactly 0..4000");
  EXPECT_EQ(gap("unsigned_index"), "");
}

TEST_P(Extents, AGridThatIsTooSmallBoundsThem) {
  EXPECT_EQ(writes("guarded", shape(2, 256), {kA, kB, 1000}), "A float32 exactly 0..2048");
  EXPECT_EQ(writes("unguarded", shape(3, 100), {kA}), "A float32 exactly 0..1200");
}

TEST_P(Extents, ALaunchThatTouchesNothingHasNoAccesses) {
  EXPECT_EQ(writes("guarded", shape(4, 256), {kA, kB, 0}), "");
  EXPECT_EQ(writes("guarded", shape(4, 256), {kA, kB, -5}), "");
  EXPECT_EQ(writes("guarded", shape(0, 256), {kA, kB, 5}), "");
}

TEST_P(Extents, MoreThanFourBillionElements) {
  EXPECT_EQ(writes("early_return", shape(1U << 23, 1024), {kA, kB, size_t{5'000'000'000}}),
            "A float32 exactly 0..20000000000");
}

TEST_P(Extents, OffsetsAndVectors) {
  EXPECT_EQ(writes("with_base", shape(1, 128), {kA, 50, 100}), "A float32 exactly 200..600");
  EXPECT_EQ(writes("with_base", shape(1, 128), {kA, -50, 100}), "A float32 exactly -200..200");
  EXPECT_EQ(writes("vectors", shape(2, 64), {kA, kB, 100}), "A float32 exactly 0..1600");
  EXPECT_EQ(writes("stencil", shape(2, 64), {kA, kB, 100}), "A float32 exactly 4..396");
  EXPECT_EQ(reads("stencil", shape(2, 64), {kA, kB, 100}), "B float32 exactly 0..400");
}

TEST_P(Extents, AStoreThatDependsOnDataIsExactOnlyIfEveryArmMakesIt) {
  EXPECT_EQ(writes("both_arms", shape(2, 64), {kA, kB, 100, kC}),
            "A float32 exactly 0..400; C integers within 0..4");
  EXPECT_EQ(writes("one_arm", shape(2, 64), {kA, kB, 100}), "A float32 within 0..400");
  EXPECT_EQ(writes("until_negative", shape(2, 64), {kA, kB, 1000}), "A float32 within 0..4000");
}

TEST_P(Extents, GridStrideLoops) {
  for (const int n : {1, 100, 384, 385, 1000, 1537, 2000, 100'000'001}) {
    const std::string all = " float32 exactly 0.." + std::to_string(4 * n);
    for (const char* kernel : {"grid_stride", "grid_stride_unrolled", "reversed", "serial"}) {
      EXPECT_EQ(writes(kernel, shape(3, 128), {kA, kB, n}), "A" + all) << kernel;
      EXPECT_EQ(reads(kernel, shape(3, 128), {kA, kB, n}), "B" + all) << kernel;
    }
    for (const char* kernel : {"grid_stride_wide", "grid_stride_mixed"}) {
      EXPECT_EQ(writes(kernel, shape(3, 128), {kA, kB, int64_t{n}}), "A" + all) << kernel;
    }
  }
}

TEST_P(Extents, TwoDimensions) {
  const LaunchShape tiles{{7, 4, 1}, {16, 16, 1}};
  EXPECT_EQ(writes("pitched", tiles, {kA, 50, 100, 100}), "A float32 exactly 0..20000");
  EXPECT_EQ(writes("pitched", tiles, {kA, 50, 100, 128}), "A float32 within 0..25488");
  EXPECT_EQ(writes("rows", shape(5000, 128), {kA, kB, 1000}), "A float32 exactly 0..20000000");
  EXPECT_EQ(writes("product", tiles, {kA, kB, kC, 50, 100, 31}), "A float32 exactly 0..20000");
  EXPECT_EQ(reads("product", tiles, {kA, kB, kC, 50, 100, 31}),
            "B float32 exactly 0..6200; C float32 exactly 0..12400");
}

TEST_P(Extents, Reductions) {
  EXPECT_EQ(writes("block_sums", shape(4, 256), {kA, kB, 1000}), "A float32 exactly 0..16");
  EXPECT_EQ(reads("block_sums", shape(4, 256), {kA, kB, 1000}), "B float32 exactly 0..4000");
  EXPECT_EQ(writes("warp_sums", shape(100, 256), {kA, kB}), "A float32 exactly 0..3200");
  EXPECT_EQ(writes("total", shape(4, 256), {kA, kB, 1000}), "A float32 exactly 0..4");
}

TEST_P(Extents, HolesAndUnknownIndicesAreNotExact) {
  EXPECT_EQ(writes("every_other", shape(2, 64), {kA, kB, 100}), "A float32 within 0..796");
  EXPECT_EQ(writes("scatter", shape(2, 64), {kA, kB, 100}), "A float32 from 0");
  EXPECT_EQ(reads("scatter", shape(2, 64), {kA, kB, 100}), "B integers exactly 0..400");
}

TEST_P(Extents, OneModelServesManyLaunches) {
  const KernelModel guarded = model("guarded");
  for (int round = 0; round < 100; ++round) {
    const int n = 1 + round % 40;
    const uint64_t out = round % 3 == 0 ? kA : kC;
    EXPECT_EQ(spell(guarded, true, shape(1, 64), {out, kB, n}),
              (out == kA ? "A" : "C") + (" float32 exactly 0.." + std::to_string(4 * n)));
  }
}

}  // namespace
}  // namespace nanwatch
