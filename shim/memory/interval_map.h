// Disjoint ranges of addresses, each with a payload.
#pragma once

#include <iterator>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "base/cache.h"
#include "memory/view.h"

namespace nanwatch {

template <class Payload>
class IntervalMap {
 public:
  struct Entry {
    Range range;
    Payload payload;
  };

  IntervalMap() = default;
  IntervalMap(const IntervalMap& other) : entries_(other.entries_) {}
  IntervalMap& operator=(const IntervalMap&) = delete;

  // Entries that it overlaps are cut, and keep their payload for what remains.
  void assign(Range range, Payload payload) {
    if (range.empty()) return;
    if (Entry* same = recent(range.begin); same && same->range == range) {
      same->payload = std::move(payload);
      return;
    }
    remember(entries_.emplace_hint(make_room(range), range.end, Entry{range, std::move(payload)})->second);
  }

  void erase(Range range) {
    if (!range.empty()) make_room(range);
  }

  template <class Predicate>
  void erase_if(Predicate predicate) {
    recent_.reset();
    std::erase_if(entries_, [&](const auto& entry) { return predicate(entry.second); });
  }

  const Entry* find(uint64_t address) const {
    if (const Entry* known = recent(address)) return known;
    const auto entry = entries_.upper_bound(address);
    if (entry == entries_.end() || entry->second.range.begin > address) return nullptr;
    if (entry->second.range.begin == address) remember(const_cast<Entry&>(entry->second));
    return &entry->second;
  }

  // Calls visit(range, payload) for each entry that overlaps, in order of address, cut to the overlap.
  template <class Visitor>
  void visit(Range range, Visitor visitor) const {
    auto entry = entries_.upper_bound(range.begin);
    for (; entry != entries_.end() && entry->second.range.begin < range.end; ++entry) {
      visitor(entry->second.range.within(range), entry->second.payload);
    }
  }

  size_t size() const { return entries_.size(); }

 private:
  using Entries = std::map<uint64_t, Entry>;  // by end
  using Recent = Cache<Entry*, 8192>;

  Entry* recent(uint64_t begin) const {
    return recent_ ? recent_->find(key_of_address(begin)).value_or(nullptr) : nullptr;
  }

  void remember(Entry& entry) const {
    if (!recent_) recent_ = std::make_unique<Recent>();
    recent_->store(key_of_address(entry.range.begin), &entry);
  }

  // Returns the entry that follows the range.
  typename Entries::iterator make_room(Range range) {
    auto entry = entries_.upper_bound(range.begin);
    while (entry != entries_.end() && entry->second.range.begin < range.end) {
      Entry& cut = entry->second;
      if (recent(cut.range.begin)) recent_->store(key_of_address(cut.range.begin), nullptr);
      if (cut.range.begin < range.begin) {
        entries_.emplace_hint(entry, range.begin, Entry{{cut.range.begin, range.begin}, cut.payload});
      }
      if (cut.range.end > range.end) {
        cut.range.begin = range.end;
        break;
      }
      entry = entries_.erase(entry);
    }
    return entry;
  }

  Entries entries_;
  // Most look-ups are for an address at which an entry begins, and lately used. They skip the tree.
  mutable std::unique_ptr<Recent> recent_;
};

}  // namespace nanwatch
