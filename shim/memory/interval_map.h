// Disjoint ranges of addresses, each with a payload.
#pragma once

#include <iterator>
#include <map>
#include <utility>

#include "memory/view.h"

namespace nanwatch {

template <class Payload>
class IntervalMap {
 public:
  struct Entry {
    Range range;
    Payload payload;
  };

  // Entries that it overlaps are cut, and keep their payload for what remains.
  void assign(Range range, Payload payload) {
    if (range.empty()) return;
    if (auto same = entries_.find(range.end); same != entries_.end() && same->second.range == range) {
      same->second.payload = std::move(payload);
      return;
    }
    erase(range);
    entries_.emplace(range.end, Entry{range, std::move(payload)});
  }

  void erase(Range range) {
    if (range.empty()) return;
    auto entry = entries_.upper_bound(range.begin);
    while (entry != entries_.end() && entry->second.range.begin < range.end) {
      Entry& cut = entry->second;
      if (cut.range.begin < range.begin) {
        entries_.emplace_hint(entry, range.begin, Entry{{cut.range.begin, range.begin}, cut.payload});
      }
      if (cut.range.end > range.end) {
        cut.range.begin = range.end;
        return;
      }
      entry = entries_.erase(entry);
    }
  }

  template <class Predicate>
  void erase_if(Predicate predicate) {
    std::erase_if(entries_, [&](const auto& entry) { return predicate(entry.second); });
  }

  const Entry* find(uint64_t address) const {
    const auto entry = entries_.upper_bound(address);
    return entry != entries_.end() && entry->second.range.begin <= address ? &entry->second : nullptr;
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
  std::map<uint64_t, Entry> entries_;  // by end
};

}  // namespace nanwatch
