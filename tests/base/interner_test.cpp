#include "base/interner.h"

#include <gtest/gtest.h>

namespace nanwatch {
namespace {

TEST(Interner, StopsGrowingAtItsBudgetAndKeepsWhatItHas) {
  Interner table(Limit::stacks, 1000);
  const uint32_t first = table.intern("first");
  for (int i = 0; i < 100; ++i) table.intern(std::to_string(i));
  EXPECT_EQ(table.intern("one too many"), 0);
  EXPECT_EQ(table.intern("first"), first);
  EXPECT_EQ(table.bytes(first), "first");
  EXPECT_EQ(table.bytes(1000), "");
  EXPECT_NE(reached_limits & bit_of(Limit::stacks), 0);
}

TEST(Interner, NamesThatTheProgramChoseCannotCrowdOutThoseOfKernels) {
  const std::string_view first = intern_range("step 0");
  for (int step = 0; step < 40'000; ++step) intern_range("step " + std::to_string(step));
  EXPECT_EQ(intern_range("one too many"), "");
  EXPECT_EQ(intern_range("step 0").data(), first.data());
  EXPECT_EQ(intern("a new kernel"), "a new kernel");
}

}  // namespace
}  // namespace nanwatch
