#include "base/interner.h"

#include <mutex>

#include "base/fork.h"

namespace nanwatch {
namespace {

constexpr size_t kOverheadPerEntry = 96;
constexpr size_t kMaxRangeNames = 1 << 15;
constexpr size_t kLongestRangeName = 200;

constinit std::mutex mutex;

}  // namespace

void Interner::hold_across_forks() {
  nanwatch::hold_across_forks(mutex);
}

uint32_t Interner::intern(std::string_view bytes) {
  if (bytes.empty()) return 0;
  const std::lock_guard lock(mutex);
  if (const auto known = ids_.find(bytes); known != ids_.end()) return known->second;
  const size_t cost = bytes.size() + kOverheadPerEntry;
  if (cost > bytes_left_ || entries_.size() == most_entries_) {
    note_reached(limit_);
    return 0;
  }
  bytes_left_ -= cost;
  const std::string& stored = entries_.emplace_back(bytes);
  return ids_[stored] = entries_.size();
}

std::string_view Interner::bytes(uint32_t id) const {
  const std::lock_guard lock(mutex);
  if (id == 0 || id > entries_.size()) return "";
  return entries_[id - 1];
}

std::string_view intern(std::string_view name) {
  static auto* const names = new Interner;
  return names->bytes(names->intern(name));
}

std::string_view intern_range(std::string_view name) {
  static auto* const names = new Interner(Limit::range_names, SIZE_MAX, kMaxRangeNames);
  return names->bytes(names->intern(name.substr(0, kLongestRangeName)));
}

}  // namespace nanwatch
