// The memory that exists, as the driver and the framework's allocator handed it out. Not thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "memory/interval_map.h"

namespace nanwatch {

// Who wants to read.
struct Accessor {
  const void* context = nullptr;
  int device = 0;
};

// Who asked for memory.
struct AllocSite {
  uint32_t stack = 0;   // a StackId
  std::string_view op;  // interned
};

struct Holding {
  AllocSite site;
  uint64_t bytes = 0;
  uint64_t count = 0;
};

struct Allocation {
  enum class Kind : uint8_t {
    device,
    pooled,   // from a stream-ordered pool
    mapped,   // by the virtual memory calls
    foreign,  // mapped too, from another process's memory or from a multicast object
    managed,
    imported,  // from another process
    pinned,    // host memory
  };
  Kind kind = Kind::device;
  Accessor owner;
  uint64_t readable_by = 0;  // for mapped memory, a bit per device
  AllocSite site;
  const void* module = nullptr;  // or library, if this is one of its variables

  // The host reads and writes such memory with no call that we could see.
  bool is_shared_with_host() const { return kind == Kind::managed || kind == Kind::pinned; }
  bool is_written_unseen() const { return is_shared_with_host() || is_borrowed(); }
  bool is_borrowed() const { return kind == Kind::imported || kind == Kind::foreign; }
  bool is_mapping() const { return kind == Kind::mapped || kind == Kind::foreign; }
  bool is_readable_by(Accessor accessor) const;
};

class Allocations {
 public:
  void add(Range range, const Allocation& allocation);
  // Returns what was there.
  std::vector<IntervalMap<Allocation>::Entry> remove(Range range);
  // Everything that goes away with a context. Pools and mappings outlive it.
  std::vector<Range> remove_owned_by(const void* context);
  std::vector<Range> variables_of(const void* module) const;
  // Only multimem instructions may touch a multicast address, and nothing tells an imported multicast object
  // from memory. So a device that has multicast is never given foreign mappings to read.
  void set_access(Range range, int device, bool readable, bool has_multicast = true);

  // A framework's share of an allocation: one tensor's storage, rounded up.
  void add_block(Range range, AllocSite site = {}) { blocks_.assign(range, site); }
  void remove_block(Range range);
  bool is_in_a_block(uint64_t address) const { return blocks_.find(address) != nullptr; }
  // Whether it lies within one block, or within one allocation that has none there.
  bool is_one_buffer(Range range) const;

  // The memory of a model's parameter, until its block is freed.
  void add_parameter(Range range);
  bool is_parameter(uint64_t address) const { return parameters_.find(address) != nullptr; }

  const IntervalMap<Allocation>::Entry* find(uint64_t address) const { return driver_.find(address); }
  // Whether a kernel can read all of it without a fault.
  bool is_readable(Range range, Accessor accessor) const;
  // All that a kernel could reach from a pointer: its block or else its allocation, as far as it is readable.
  std::optional<Range> reach(uint64_t pointer, Accessor accessor) const;

  // Live memory by who asked for it, largest first: on a device, or pinned if there is none. Where a
  // framework has blocks, they stand for the allocation that they are cut from.
  std::vector<Holding> holdings(std::optional<int> device) const;
  uint64_t bytes_on(int device) const;
  // The most that one device has held.
  uint64_t peak_bytes() const { return peak_bytes_; }

 private:
  struct Nothing {};
  void count(Range range, const Allocation& allocation, int sign);
  uint64_t readable_end(uint64_t address, uint64_t enough, Accessor accessor) const;

  IntervalMap<Allocation> driver_;
  IntervalMap<AllocSite> blocks_;
  IntervalMap<Nothing> parameters_;
  std::map<int, uint64_t> bytes_by_device_;
  uint64_t peak_bytes_ = 0;
};

}  // namespace nanwatch
