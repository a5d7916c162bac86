#include "memory/allocations.h"

#include <limits>

namespace nanwatch {
namespace {

uint64_t device_bit(int device) {
  return device >= 0 && device < 64 ? uint64_t{1} << device : 0;
}

bool takes_device_memory(const Allocation& allocation) {
  return allocation.kind != Allocation::Kind::pinned && !allocation.is_borrowed();
}

}  // namespace

bool Allocation::is_readable_by(Accessor accessor) const {
  switch (kind) {
    case Kind::device:
    case Kind::imported:
    case Kind::pinned:
      return owner.context == accessor.context;
    case Kind::pooled:
      return owner.device == accessor.device;
    case Kind::mapped:
    case Kind::foreign:
      return (readable_by & device_bit(accessor.device)) != 0;
    case Kind::managed:
      return true;
  }
  return false;
}

void Allocations::add(Range range, const Allocation& allocation) {
  driver_.visit(range, [&](Range part, const Allocation& replaced) { count(part, replaced, -1); });
  driver_.assign(range, allocation);
  count(range, allocation, 1);
}

std::vector<IntervalMap<Allocation>::Entry> Allocations::remove(Range range) {
  std::vector<IntervalMap<Allocation>::Entry> removed;
  driver_.visit(range,
                [&](Range part, const Allocation& allocation) { removed.push_back({part, allocation}); });
  for (const auto& [part, allocation] : removed) count(part, allocation, -1);
  driver_.erase(range);
  remove_block(range);
  return removed;
}

std::vector<Range> Allocations::remove_owned_by(const void* context) {
  std::vector<Range> removed;
  driver_.erase_if([&](const auto& entry) {
    const Allocation& allocation = entry.payload;
    const bool outlives = allocation.kind == Allocation::Kind::pooled || allocation.is_mapping();
    if (outlives || allocation.owner.context != context) return false;
    count(entry.range, allocation, -1);
    remove_block(entry.range);
    removed.push_back(entry.range);
    return true;
  });
  return removed;
}

std::vector<Range> Allocations::variables_of(const void* module) const {
  std::vector<Range> variables;
  driver_.visit({0, std::numeric_limits<uint64_t>::max()}, [&](Range range, const Allocation& allocation) {
    if (allocation.module && allocation.module == module) variables.push_back(range);
  });
  return variables;
}

void Allocations::set_access(Range range, int device, bool readable, bool has_multicast) {
  std::vector<IntervalMap<Allocation>::Entry> changed;
  driver_.visit(range, [&](Range part, Allocation allocation) {
    allocation.readable_by &= ~device_bit(device);
    const bool may_be_multicast = has_multicast && allocation.kind == Allocation::Kind::foreign;
    if (readable && !may_be_multicast) allocation.readable_by |= device_bit(device);
    changed.push_back({part, allocation});
  });
  for (const auto& [part, allocation] : changed) driver_.assign(part, allocation);
}

void Allocations::remove_block(Range range) {
  blocks_.erase(range);
  parameters_.erase(range);
}

bool Allocations::is_one_buffer(Range range) const {
  if (const auto* const block = blocks_.find(range.begin)) return block->range.contains(range);
  const auto* const allocation = driver_.find(range.begin);
  return allocation && allocation->range.contains(range) && !is_in_a_block(range.end - 1);
}

void Allocations::add_parameter(Range range) {
  const auto* known = parameters_.find(range.begin);
  if (!known || !known->range.contains(range)) parameters_.assign(range, {});
}

std::vector<Holding> Allocations::holdings(std::optional<int> device) const {
  std::map<std::pair<uint32_t, const char*>, Holding> by_origin;
  const auto hold = [&](Range range, AllocSite site) {
    Holding& holding = by_origin[{site.stack, site.op.data()}];
    holding = {site, holding.bytes + range.bytes(), holding.count + 1};
  };
  driver_.visit({0, std::numeric_limits<uint64_t>::max()}, [&](Range range, const Allocation& allocation) {
    if (device ? !takes_device_memory(allocation) || allocation.owner.device != *device
               : allocation.kind != Allocation::Kind::pinned)
      return;
    bool has_blocks = false;
    blocks_.visit(range, [&](Range block, AllocSite site) {
      hold(block, site);
      has_blocks = true;
    });
    if (!has_blocks) hold(range, allocation.site);
  });
  std::vector<Holding> ranked;
  ranked.reserve(by_origin.size());
  for (const auto& [key, holding] : by_origin) ranked.push_back(holding);
  std::ranges::stable_sort(ranked, std::greater{}, &Holding::bytes);
  return ranked;
}

uint64_t Allocations::bytes_on(int device) const {
  const auto known = bytes_by_device_.find(device);
  return known == bytes_by_device_.end() ? 0 : known->second;
}

void Allocations::count(Range range, const Allocation& allocation, int sign) {
  if (!takes_device_memory(allocation)) return;
  uint64_t& bytes = bytes_by_device_[allocation.owner.device];
  bytes += sign * range.bytes();
  peak_bytes_ = std::max(peak_bytes_, bytes);
}

// Only mappings continue into one another: two allocations that happen to touch are not one buffer.
uint64_t Allocations::readable_end(uint64_t address, uint64_t enough, Accessor accessor) const {
  const auto* entry = driver_.find(address);
  if (!entry || !entry->payload.is_readable_by(accessor)) return address;
  while (entry->payload.is_mapping() && entry->range.end < enough) {
    const auto* next = driver_.find(entry->range.end);
    if (!next || next->payload.kind != entry->payload.kind || !next->payload.is_readable_by(accessor)) break;
    entry = next;
  }
  return entry->range.end;
}

bool Allocations::is_readable(Range range, Accessor accessor) const {
  return !range.empty() && readable_end(range.begin, range.end, accessor) >= range.end;
}

std::optional<Range> Allocations::reach(uint64_t pointer, Accessor accessor) const {
  const auto* block = blocks_.find(pointer);
  if (block && is_readable(block->range, accessor)) return block->range;
  const uint64_t end = readable_end(pointer, std::numeric_limits<uint64_t>::max(), accessor);
  if (end == pointer) return std::nullopt;
  return Range{driver_.find(pointer)->range.begin, end};
}

}  // namespace nanwatch
