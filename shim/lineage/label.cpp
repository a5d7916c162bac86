#include "lineage/label.h"

#include <array>
#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <unordered_set>
#include <utility>

#include "stacks/fork.h"
#include "stacks/limits.h"

namespace nanwatch {
namespace {

constexpr size_t kMaxRangeNames = 1 << 15;
constexpr size_t kLongestRangeName = 200;

struct Tables {
  std::mutex mutex;
  std::deque<std::string> storage;
  std::unordered_set<std::string_view> names;
  size_t range_names = 0;
  std::map<std::pair<const Scope*, const char*>, Scope> scopes;

  std::string_view add(std::string_view name) { return *names.insert(storage.emplace_back(name)).first; }
};

Tables& tables() {
  static auto* const tables = new Tables;
  return *tables;
}

std::mutex& tables_mutex() {
  return tables().mutex;
}

}  // namespace

std::string_view intern(std::string_view name) {
  Tables& all = tables();
  const std::lock_guard lock(all.mutex);
  const auto known = all.names.find(name);
  return known != all.names.end() ? *known : all.add(name);
}

void guard_names_across_forks() {
  hold_across_forks<tables_mutex>();
}

std::string_view intern_range(std::string_view name) {
  name = name.substr(0, kLongestRangeName);
  Tables& all = tables();
  const std::lock_guard lock(all.mutex);
  if (const auto known = all.names.find(name); known != all.names.end()) return *known;
  if (all.range_names == kMaxRangeNames) {
    note_reached(Limit::range_names);
    return "";
  }
  ++all.range_names;
  return all.add(name);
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
  scope = &all.scopes.try_emplace(key, Scope{name, parent}).first->second;
  slot.store(scope, std::memory_order_release);
  return scope;
}

}  // namespace nanwatch
