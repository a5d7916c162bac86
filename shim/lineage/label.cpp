#include "lineage/label.h"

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

std::string_view intern_range(std::string_view name) {
  return intern_below(kMaxRangeNames, name.substr(0, kLongestRangeName));
}

const Scope* Scope::inside(const Scope* parent, std::string_view name) {
  Tables& all = tables();
  const std::lock_guard lock(all.mutex);
  const std::pair key(parent, name.data());
  if (const auto known = all.scopes.find(key); known != all.scopes.end()) return &known->second;
  if (all.scopes.size() == kMaxEntries) return parent;
  return &all.scopes.emplace(key, Scope{name, parent}).first->second;
}

}  // namespace nanwatch
