#include "driver/address_space.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>

#include "driver/context.h"
#include "driver/settings.h"
#include "driver/state.h"

namespace simgpu {
namespace {

using Kind = Allocation::Kind;

constexpr uint64_t kPatternBytes = 2 << 20;
constexpr uint64_t kChargeUnit = 512;

struct AddressSpace {
  std::map<uint64_t, Allocation> allocations;
  std::map<CUdevice, uint64_t> used_bytes;
  uint64_t last_id = 0;
};

AddressSpace& space() {
  return leaked<AddressSpace>();
}

uint64_t round_up(uint64_t bytes, uint64_t unit) {
  return (bytes + unit - 1) / unit * unit;
}
uint64_t whole_pages(uint64_t bytes) {
  return round_up(bytes, getpagesize());
}
// An unused page follows each allocation, so that an overrun never lands in a neighbour.
uint64_t footprint(uint64_t bytes) {
  return whole_pages(bytes) + getpagesize();
}
bool is_charged(Kind kind) {
  return kind == Kind::device || kind == Kind::pooled;
}

int protection_key() {
  static const int key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
  return key;
}

// A large allocation is made of copy-on-write views of one block of 0xFF, so only what is written costs.
bool map_pattern(std::byte* begin, uint64_t bytes) {
  static void* const pattern = [] {
    void* block = mmap(nullptr, kPatternBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return block == MAP_FAILED ? nullptr : std::memset(block, 0xFF, kPatternBytes);
  }();
  // The file is made anew each time because applications close descriptors that they do not know.
  const int file = pattern ? memfd_create("simgpu", MFD_CLOEXEC) : -1;
  if (file < 0) return false;
  bool mapped = write(file, pattern, kPatternBytes) == kPatternBytes;
  for (uint64_t offset = 0; mapped && offset < bytes; offset += kPatternBytes) {
    mapped = mmap(begin + offset, std::min(kPatternBytes, bytes - offset), PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, file, 0) != MAP_FAILED;
  }
  close(file);
  return mapped;
}

uint64_t map_fresh_memory(uint64_t bytes) {
  void* memory = mmap(nullptr, footprint(bytes), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(memory != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
  if (bytes <= kPatternBytes) {
    std::memset(memory, 0xFF, bytes);
  } else if (!map_pattern(static_cast<std::byte*>(memory), whole_pages(bytes))) {
    munmap(memory, footprint(bytes));
    fail(CUDA_ERROR_OUT_OF_MEMORY);
  }
  return reinterpret_cast<uint64_t>(memory);
}

}  // namespace

uint64_t allocate(Kind kind, uint64_t bytes, const Context& context) {
  const uint64_t limit = is_charged(kind) ? free_bytes(context.device) : uint64_t{64} << 30;
  require(bytes <= limit, CUDA_ERROR_OUT_OF_MEMORY);
  const uint64_t begin = map_fresh_memory(bytes);
  Allocation allocation{begin, bytes, kind, context.device, kind == Kind::pooled ? nullptr : &context};
  allocation.readers = allocation.writers =
      allocation.host_can_access() ? kEveryDevice : device_bit(context.device);
  if (is_charged(kind)) {
    space().used_bytes[context.device] += round_up(bytes, kChargeUnit);
    hide_from_host(begin, footprint(bytes));
  }
  add_allocation(allocation);
  return begin;
}

void add_allocation(Allocation allocation) {
  allocation.id = ++space().last_id;
  space().allocations.emplace(allocation.begin, allocation);
}

void release(uint64_t begin) {
  const auto entry = space().allocations.extract(begin);
  if (entry.empty()) return;
  const Allocation& allocation = entry.mapped();
  if (is_charged(allocation.kind)) refund(allocation.device, round_up(allocation.bytes, kChargeUnit));
  if (allocation.kind != Kind::mapped && allocation.kind != Kind::registered) {
    munmap(reinterpret_cast<void*>(begin), footprint(allocation.bytes));
  }
}

void release_if(const std::function<bool(const Allocation&)>& matches) {
  for (auto next = space().allocations.begin(); next != space().allocations.end();) {
    const Allocation& allocation = (next++)->second;
    if (matches(allocation)) release(allocation.begin);
  }
}

Allocation* find_allocation(uint64_t address) {
  auto after = space().allocations.upper_bound(address);
  if (after == space().allocations.begin()) return nullptr;
  Allocation& candidate = std::prev(after)->second;
  return address < candidate.end() ? &candidate : nullptr;
}

bool overlaps_allocation(uint64_t begin, uint64_t bytes) {
  const auto next = space().allocations.lower_bound(begin);
  return find_allocation(begin) || (next != space().allocations.end() && next->first < begin + bytes);
}

void charge(CUdevice device, uint64_t bytes) {
  require(bytes <= free_bytes(device), CUDA_ERROR_OUT_OF_MEMORY);
  space().used_bytes[device] += bytes;
}

void refund(CUdevice device, uint64_t bytes) {
  space().used_bytes[device] -= bytes;
}

uint64_t free_bytes(CUdevice device) {
  return settings().memory_bytes -
         std::min(settings().memory_bytes, space().used_bytes[device] + settings().taken_bytes);
}

void hide_from_host(uint64_t begin, uint64_t bytes) {
  if (protection_key() < 0) return;
  pkey_mprotect(reinterpret_cast<void*>(begin), bytes, PROT_READ | PROT_WRITE, protection_key());
}

void expose_device_memory(bool exposed) {
  if (protection_key() >= 0) pkey_set(protection_key(), exposed ? 0 : PKEY_DISABLE_ACCESS);
}

DeviceMemory::Mapping DeviceView::find(uint64_t address) const {
  const std::lock_guard lock(driver_mutex());
  const Allocation* allocation = find_allocation(address);
  if (!allocation || allocation->is_multicast) return {};
  const uint32_t devices = devices_ | (is_charged(allocation->kind) ? peers_ : 0);
  if ((allocation->readers & devices) == 0) return {};
  return {allocation->begin, allocation->end(), (allocation->writers & devices) != 0};
}

}  // namespace simgpu
