#include <gtest/gtest.h>

#include <random>

#include "memory/allocations.h"
#include "memory/shape.h"

namespace nanwatch {
namespace {

TEST(IntervalMap, AgreesWithAPlainArray) {
  std::mt19937 random(1);
  IntervalMap<int> map;
  std::array<int, 64> plain{};
  for (int edit = 1; edit < 5000; ++edit) {
    const uint64_t begin = random() % plain.size();
    const Range range{begin, std::min<uint64_t>(plain.size(), begin + random() % 12)};
    const int payload = random() % 3 == 0 ? 0 : edit;
    if (payload != 0) map.assign(range, payload);
    if (payload == 0) map.erase(range);
    std::fill(plain.begin() + range.begin, plain.begin() + range.end, payload);
    for (uint64_t address = 0; address < plain.size(); ++address) {
      ASSERT_EQ(map.find(address) ? map.find(address)->payload : 0, plain[address]) << edit;
    }
  }
}

TEST(View, ATensorEqualsItsTransposeAndItsBroadcast) {
  const auto view = [](std::vector<int64_t> sizes, std::vector<int64_t> strides) {
    return View::strided(64, DType::f32, sizes, strides);
  };
  EXPECT_EQ(view({2, 3}, {3, 1}), View::dense(64, DType::f32, 6));
  EXPECT_EQ(view({3, 5, 2}, {1, 0, 3}), View::dense(64, DType::f32, 6));
  EXPECT_EQ(view({2, 2}, {4, 1})->span(), (Range{64, 64 + 6 * 4}));
  EXPECT_EQ(view({2}, {-1}), std::nullopt);
}

TEST(Shape, NamesTheElementAtAnOffset) {
  const int64_t sizes[] = {2, 3};
  const int64_t strides[] = {1, 2};
  EXPECT_EQ(Shape::of(sizes, strides).index_at(5), (std::vector<int64_t>{1, 2}));
}

TEST(Allocations, OnlyMappingsWithAccessContinueIntoOneAnother) {
  Allocations memory;
  memory.add({0x100, 0x200}, {});
  memory.add({0x200, 0x300}, {});
  memory.add({0x1000, 0x2000}, {Allocation::Kind::mapped});
  memory.add({0x2000, 0x3000}, {Allocation::Kind::mapped});
  EXPECT_FALSE(memory.is_readable({0x1F0, 0x210}, {}));
  EXPECT_FALSE(memory.is_readable({0x1000, 0x1010}, {}));
  memory.set_access({0x1000, 0x3000}, 0, true);
  EXPECT_TRUE(memory.is_readable({0x1FF0, 0x2010}, {}));
  EXPECT_FALSE(memory.is_readable({0x1FF0, 0x2010}, {nullptr, 1}));
}

TEST(Allocations, BlocksStandForTheirAllocation) {
  Allocations memory;
  memory.add({0x1000, 0x2000}, {.site = {1, "pool"}});
  memory.add({0x2000, 0x2100}, {.site = {2, "own"}});
  memory.add_block({0x1000, 0x1200}, {3, "tensor"});
  const std::vector<Holding> holdings = memory.holdings(0);
  ASSERT_EQ(holdings.size(), 2);
  EXPECT_EQ(holdings[0].site.op, "tensor");
  EXPECT_EQ(holdings[1].bytes, 0x100);
  memory.remove({0x1000, 0x2000});
  EXPECT_EQ(memory.bytes_on(0), 0x100);
  EXPECT_EQ(memory.peak_bytes(), 0x1100);
}

}  // namespace
}  // namespace nanwatch
