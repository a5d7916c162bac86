#include "lineage/label.h"

#include <pthread.h>

#include <array>
#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <unordered_set>
#include <utility>

namespace nanwatch {
namespace {

// A program can name a new range on every step, so both tables stop growing somewhere.
constexpr size_t kMaxEntries = 1 << 16;
constexpr size_t kMaxRangeNames = kMaxEntries / 2;
constexpr size_t kLongestRangeName = 200;
constexpr std::string_view kTooManyNames = "(too many names)";

struct Tables {
  std::mutex mutex;
  std::deque<std::string> storage;
  std::unordered_set<std::string_view> names;
  std::map<std::pair<const Scope*, const char*>, Scope> scopes;
};

Tables& tables() {
  static auto* const tables = new Tables;
  return *tables;
}

std::string_view intern_below(size_t limit, std::string_view name) {
  Tables& all = tables();
  const std::lock_guard lock(all.mutex);
  if (const auto known = all.names.find(name); known != all.names.end()) return *known;
  if (all.names.size() >= limit) return kTooManyNames;
  return *all.names.insert(all.storage.emplace_back(name)).first;
}

}  // namespace

std::string_view intern(std::string_view name) {
  return intern_below(kMaxEntries, name);
}

void guard_names_across_forks() {
  const auto unlock = [] { tables().mutex.unlock(); };
  pthread_atfork([] { tables().mutex.lock(); }, unlock, unlock);
}

std::string_view intern_range(std::string_view name) {
  return intern_below(kMaxRangeNames, name.substr(0, kLongestRangeName));
}

const Scope* Scope::inside(const Scope* parent, std::string_view name) {
  static constinit std::array<std::atomic<const Scope*>, 4096> recent{};
  const uint64_t hash =
      (reinterpret_cast<uintptr_t>(parent) * 31 + reinterpret_cast<uintptr_t>(name.data())) *
      0x9E3779B97F4A7C15;
  std::atomic<const Scope*>& slot = recent[hash >> 52];
  const Scope* scope = slot.load(std::memory_order_acquire);
  if (scope && scope->parent == parent && scope->name.data() == name.data()) return scope;

  Tables& all = tables();
  const std::lock_guard lock(all.mutex);
  const std::pair key(parent, name.data());
  if (all.scopes.size() == kMaxEntries && !all.scopes.contains(key)) return parent;
  scope = &all.scopes.try_emplace(key, Scope{name, parent}).first->second;
  slot.store(scope, std::memory_order_release);
  return scope;
}

}  // namespace nanwatch
