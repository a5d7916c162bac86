// Keeps one lasting copy of each byte string, such as a name or a stack, so that records can refer to it
// by a number or a view. Thread-safe.
#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/cache.h"
#include "base/limits.h"

namespace nanwatch {

// From a fingerprint to the id that was worked out for it, which spares the work and the interner's lock.
using IdCache = Cache<uint32_t, 4096, 8>;

class Interner {
 public:
  // With no bound.
  Interner() = default;
  // Once either bound is reached it takes nothing new, and the user is told of `limit`.
  Interner(Limit limit, size_t most_bytes, size_t most_entries = SIZE_MAX)
      : limit_(limit), bytes_left_(most_bytes), most_entries_(most_entries) {}

  // All interners share one lock, under which no other is taken. Call this before registering any other.
  static void hold_across_forks();

  // Equal strings have equal ids. 0 stands for the empty string, and for what no longer fits.
  uint32_t intern(std::string_view bytes);
  // Stays valid, and is followed by a zero byte. Equal strings share an address.
  std::string_view bytes(uint32_t id) const;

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
  Limit limit_{};
  size_t bytes_left_ = SIZE_MAX;
  size_t most_entries_ = SIZE_MAX;
  std::deque<std::string> entries_;
  std::unordered_map<std::string_view, uint32_t> ids_;
};

// A lasting copy of the name of an operator or a kernel, of which a program has only so many.
std::string_view intern(std::string_view name);

// intern() for a name that the program chose, such as a range's. It may choose a new one on every step, so
// these are bounded. Beyond the bound, a new name comes back empty.
std::string_view intern_range(std::string_view name);

}  // namespace nanwatch
