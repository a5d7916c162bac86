#include "stacks/interner.h"

#include <pthread.h>

#include "stacks/limits.h"

namespace nanwatch::stacks {
namespace {

constexpr uint64_t kIdMask = (uint64_t{1} << 22) - 1;
constexpr size_t kBookkeepingBytesPerEntry = 96;

constinit std::mutex mutex;
constinit std::atomic<bool> fork_handlers_installed = false;

// Never zero, which marks an empty slot.
uint64_t tag_of(Fingerprint key) {
  return (key.value() & ~kIdMask) | (kIdMask + 1);
}

}  // namespace

std::mutex& table_mutex() {
  if (!fork_handlers_installed.load(std::memory_order_relaxed) && !fork_handlers_installed.exchange(true)) {
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  }
  return mutex;
}

std::optional<uint32_t> IdCache::find(Fingerprint key) const {
  for (const auto& slot : buckets_[key.value() % kBuckets]) {
    const uint64_t entry = slot.load(std::memory_order_acquire);
    if ((entry & ~kIdMask) == tag_of(key)) return entry & kIdMask;
  }
  return std::nullopt;
}

void IdCache::store(Fingerprint key, uint32_t id) {
  if (id > kIdMask) return;
  auto& bucket = buckets_[key.value() % kBuckets];
  size_t way = 0;
  while (way < kWays && bucket[way].load(std::memory_order_relaxed) != 0) ++way;
  if (way == kWays) way = key.value() / kBuckets % kWays;
  bucket[way].store(tag_of(key) | id, std::memory_order_release);
}

uint32_t Interner::intern(std::string_view bytes) {
  if (bytes.empty()) return 0;
  const std::lock_guard lock(table_mutex());
  if (const auto known = ids_.find(bytes); known != ids_.end()) return known->second;
  const size_t cost = bytes.size() + kBookkeepingBytesPerEntry;
  if (cost > bytes_left_) {
    note_reached(Limit::stacks);
    return 0;
  }
  bytes_left_ -= cost;
  const std::string& stored = entries_.emplace_back(bytes);
  return ids_[stored] = entries_.size();
}

std::string_view Interner::bytes(uint32_t id) const {
  const std::lock_guard lock(table_mutex());
  if (id == 0 || id > entries_.size()) return {};
  return entries_[id - 1];
}

}  // namespace nanwatch::stacks
