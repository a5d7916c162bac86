#include "stacks/interner.h"

#include <gtest/gtest.h>

#include <memory>

namespace nanwatch::stacks {
namespace {

Fingerprint fingerprint_of(uint64_t word) {
  Fingerprint fingerprint;
  fingerprint.add(word);
  return fingerprint;
}

TEST(Interner, StopsGrowingAtItsBudgetAndKeepsWhatItHas) {
  Interner table(1000);
  const uint32_t first = table.intern("first");
  for (int i = 0; i < 100; ++i) table.intern(std::to_string(i));
  EXPECT_EQ(table.intern("one too many"), 0);
  EXPECT_EQ(table.intern("first"), first);
  EXPECT_EQ(table.bytes(first), "first");
  EXPECT_EQ(table.bytes(1000), "");
}

TEST(IdCache, KeepsEverythingWhileItHasRoom) {
  const auto cache = std::make_unique<IdCache>();
  for (uint32_t i = 0; i < 5000; ++i) cache->store(fingerprint_of(i), i);
  for (uint32_t i = 0; i < 5000; ++i) ASSERT_EQ(cache->find(fingerprint_of(i)), i);
}

TEST(IdCache, ForgetsButNeverConfusesWhenFull) {
  constexpr uint32_t kCount = 200000;
  const auto cache = std::make_unique<IdCache>();
  for (uint32_t i = 0; i < kCount; ++i) cache->store(fingerprint_of(i), i);
  for (uint32_t i = 0; i < kCount; ++i) ASSERT_EQ(cache->find(fingerprint_of(i)).value_or(i), i);
  EXPECT_EQ(cache->find(fingerprint_of(kCount - 1)), kCount - 1);
}

}  // namespace
}  // namespace nanwatch::stacks
