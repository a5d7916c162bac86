#include "base/cache.h"

#include <gtest/gtest.h>

#include <memory>
#include <thread>

#include "base/interner.h"

namespace nanwatch {
namespace {

uint64_t fingerprint_of(uint64_t word) {
  Fingerprint fingerprint;
  fingerprint.add(word);
  return fingerprint.value();
}

TEST(Cache, KeepsEverythingWhileItHasRoom) {
  const auto cache = std::make_unique<IdCache>();
  for (uint32_t i = 0; i < 5000; ++i) cache->store(fingerprint_of(i), i);
  for (uint32_t i = 0; i < 5000; ++i) ASSERT_EQ(cache->find(fingerprint_of(i)), i);
}

TEST(Cache, ForgetsButNeverConfusesWhenFull) {
  constexpr uint32_t kCount = 200000;
  const auto cache = std::make_unique<IdCache>();
  for (uint32_t i = 0; i < kCount; ++i) cache->store(fingerprint_of(i), i);
  for (uint32_t i = 0; i < kCount; ++i) ASSERT_EQ(cache->find(fingerprint_of(i)).value_or(i), i);
  EXPECT_EQ(cache->find(fingerprint_of(kCount - 1)), kCount - 1);
}

TEST(Cache, ZeroIsAKeyLikeAnyOtherAndAStoreReplaces) {
  Cache<int, 4, 2> cache;
  EXPECT_EQ(cache.find(0), std::nullopt);
  cache.store(0, 1);
  cache.store(0, 2);
  EXPECT_EQ(cache.find(0), 2);
}

TEST(Cache, AReaderNeverSeesHalfOfAStore) {
  using Wide = std::array<uint64_t, 16>;
  Cache<Wide, 1> cache;
  const auto write = [&](const std::stop_token& stop, uint64_t key) {
    Wide wide;
    for (uint64_t round = 0; !stop.stop_requested(); ++round) {
      wide.fill(round * 2 + key);
      cache.store(key, wide);
      if (round % 64 == 0) std::this_thread::yield();
    }
  };
  const std::jthread even(write, 0);
  const std::jthread odd(write, 1);
  for (uint64_t hits = 0; hits < 100'000;) {
    for (const uint64_t key : {0, 1}) {
      const std::optional<Wide> seen = cache.find(key);
      if (!seen) continue;
      ++hits;
      ASSERT_EQ(seen->front(), seen->back());
      ASSERT_EQ(seen->front() % 2, key);
    }
  }
}

}  // namespace
}  // namespace nanwatch
