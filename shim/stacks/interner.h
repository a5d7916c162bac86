// The tables behind stack ids and module ids. All are bounded, and safe to use from any thread.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace nanwatch::stacks {

// Guards short work on the tables. It is held across fork(), so a child never inherits it locked.
std::mutex& table_mutex();

class Fingerprint {
 public:
  void add(uint64_t word) {
    constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
    const __uint128_t product = static_cast<__uint128_t>(value_ ^ word) * kOddMultiplier;
    value_ = static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  }
  void add(std::string_view bytes) { add(std::hash<std::string_view>{}(bytes)); }
  uint64_t value() const { return value_; }

 private:
  uint64_t value_ = 0x243f6a8885a308d3;
};

// Remembers the id last worked out for a fingerprint. Takes no lock, and forgets entries when it is full.
class IdCache {
 public:
  std::optional<uint32_t> find(Fingerprint key) const;
  void store(Fingerprint key, uint32_t id);

 private:
  static constexpr size_t kBuckets = 8192;
  static constexpr size_t kWays = 8;

  // A slot holds the fingerprint's high bits above the id.
  alignas(64) std::array<std::array<std::atomic<uint64_t>, kWays>, kBuckets> buckets_{};
};

// Gives equal byte strings equal ids. 0 stands for the empty string, and for what no longer fits.
class Interner {
 public:
  explicit Interner(size_t budget_bytes) : bytes_left_(budget_bytes) {}

  uint32_t intern(std::string_view bytes);
  std::string_view bytes(uint32_t id) const;  // stays valid

  template <typename T>
  uint32_t intern_list(std::span<const T> items) {
    return intern({reinterpret_cast<const char*>(items.data()), items.size_bytes()});
  }

  template <typename T>
  std::vector<T> list(uint32_t id) const {
    const std::string_view stored = bytes(id);
    std::vector<T> items(stored.size() / sizeof(T));
    stored.copy(reinterpret_cast<char*>(items.data()), items.size() * sizeof(T));
    return items;
  }

 private:
  size_t bytes_left_;
  std::deque<std::string> entries_;
  std::unordered_map<std::string_view, uint32_t> ids_;
};

}  // namespace nanwatch::stacks
