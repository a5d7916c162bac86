// A small cache of fixed size in front of a slower look-up. It forgets entries, but never confuses them.
//
// It takes no lock and allocates nothing, so it works on any thread, in a forked child and before any
// constructor has run.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <type_traits>

namespace nanwatch {

inline constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

// A key for an address, whose low bits are mostly zero. Different addresses have different keys.
inline uint64_t key_of_address(uint64_t address) {
  return std::rotl(address * kGoldenRatio, 16);
}

// A key for something longer than a word. Two different things share one with a chance of 2^-64.
class Fingerprint {
 public:
  void add(uint64_t word) {
    const __uint128_t product = static_cast<__uint128_t>(value_ ^ word) * kGoldenRatio;
    value_ = static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  }
  void add(std::string_view bytes) { add(std::hash<std::string_view>{}(bytes)); }
  uint64_t value() const { return value_; }

 private:
  uint64_t value_ = 0x243f6a8885a308d3;
};

// A key's low bits pick its set, which has room for `kWays` entries.
template <class Value, size_t kSets, size_t kWays = 1>
class Cache {
  static_assert(std::is_trivially_copyable_v<Value>);

 public:
  std::optional<Value> find(uint64_t key) const {
    for (const Slot& slot : sets_[key % kSets]) {
      const uint64_t sequence = slot.sequence.load(std::memory_order_acquire);
      if (slot.key.load(std::memory_order_acquire) != key || sequence == 0) continue;
      Words words;
      for (size_t at = 0; at < words.size(); ++at) words[at] = slot.words[at].load(std::memory_order_acquire);
      if (is_being_written(sequence) || slot.sequence.load(std::memory_order_relaxed) != sequence) break;
      Value value;
      std::memcpy(static_cast<void*>(&value), words.data(), kValueBytes);
      return value;
    }
    return std::nullopt;
  }

  // Does nothing if another thread is writing to the same place.
  void store(uint64_t key, const Value& value) {
    Slot& slot = slot_for(key);
    uint64_t sequence = slot.sequence.load(std::memory_order_relaxed);
    if (is_being_written(sequence) || !slot.sequence.compare_exchange_strong(sequence, sequence + 1)) return;
    Words words{};
    std::memcpy(words.data(), static_cast<const void*>(&value), kValueBytes);
    slot.key.store(key, std::memory_order_release);
    for (size_t at = 0; at < words.size(); ++at) slot.words[at].store(words[at], std::memory_order_release);
    slot.sequence.store(sequence + 2, std::memory_order_release);
  }

 private:
  static constexpr size_t kValueBytes = sizeof(Value);  // NOLINT(bugprone-sizeof-expression)
  using Words = std::array<uint64_t, (kValueBytes + 7) / 8>;

  // Under a sequence lock: a reader that sees the number change has read a mixture, and reports a miss.
  struct Slot {
    std::atomic<uint64_t> sequence;  // 0 while the slot is empty
    std::atomic<uint64_t> key;
    std::array<std::atomic<uint64_t>, std::tuple_size_v<Words>> words;
  };

  static bool is_being_written(uint64_t sequence) { return sequence % 2 == 1; }

  Slot& slot_for(uint64_t key) {
    auto& set = sets_[key % kSets];
    for (Slot& slot : set) {
      if (slot.sequence.load(std::memory_order_relaxed) == 0 ||
          slot.key.load(std::memory_order_relaxed) == key)
        return slot;
    }
    return set[key / kSets % kWays];
  }

  std::array<std::array<Slot, kWays>, kSets> sets_{};
};

}  // namespace nanwatch
