#include "stacks/submodules.h"

#include <algorithm>
#include <deque>
#include <unordered_set>

namespace nanwatch::stacks {
namespace {

constexpr size_t kMaxModulesSearched = 512;

std::vector<DictEntry> submodules_of(PythonHeap& heap, Address module, Trail& trail) {
  const std::vector<DictEntry> attributes = heap.attributes_of(module, &trail);
  const auto entry = std::ranges::find_if(attributes, [&](const DictEntry& attribute) {
    const std::string& name = heap.text_of(attribute.key);
    return name == "_modules" || name == "_sub_layers" || name == "_cells";
  });
  if (entry == attributes.end()) return {};
  trail.add(entry->value_slot, entry->value);
  return heap.entries_of(entry->value, &trail);
}

// Extends `parent` by one of its entries.
Submodule descend(PythonHeap& heap, Submodule parent, const DictEntry& entry) {
  parent.trail.add(entry.value_slot, entry.value);
  parent.trail.add(entry.key_slot, entry.key);
  PythonHeap::follow(entry.key + kStringHash, &parent.trail);
  parent.path += (parent.path.empty() ? "" : ".") + heap.text_of(entry.key);
  return parent;
}

// A module waiting to be searched. Its name is read only if it turns out to be needed.
struct Candidate {
  const Submodule* parent;
  DictEntry entry;
};

}  // namespace

std::optional<Submodule> find_submodule(const PythonLayout& layout, Address parent, Address child) {
  PythonHeap heap(layout);
  std::deque<Submodule> searched(1);
  std::deque<Candidate> waiting;
  std::unordered_set<Address> seen;
  Address module = parent;
  while (searched.size() <= kMaxModulesSearched) {
    for (const DictEntry& entry : submodules_of(heap, module, searched.back().trail)) {
      if (entry.value == child) return descend(heap, searched.back(), entry);
      if (seen.insert(entry.value).second) waiting.push_back({&searched.back(), entry});
    }
    if (waiting.empty()) break;
    const Candidate next = waiting.front();
    waiting.pop_front();
    searched.push_back(descend(heap, *next.parent, next.entry));
    module = next.entry.value;
  }
  return std::nullopt;
}

}  // namespace nanwatch::stacks
