// The memory that exists, as the driver and the framework's allocator handed it out. Not thread-safe.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "memory/interval_map.h"

namespace nanwatch {

// Who wants to read.
struct Reader {
  const void* context = nullptr;
  int device = 0;
};

struct Allocation {
  enum class Kind : uint8_t {
    device,
    pooled,  // from a stream-ordered pool
    mapped,  // by the virtual memory calls
    managed,
    imported,  // from another process
    pinned,    // host memory
  };
  Kind kind = Kind::device;
  Reader owner;
  uint64_t readable_by = 0;  // for mapped memory, a bit per device

  // The host reads and writes such memory with no call that we could see.
  bool is_shared_with_host() const { return kind == Kind::managed || kind == Kind::pinned; }
  bool is_written_unseen() const { return is_shared_with_host() || kind == Kind::imported; }
  bool is_readable_by(Reader reader) const;
};

class Allocations {
 public:
  void add(Range range, const Allocation& allocation) { driver_.assign(range, allocation); }
  // Returns what was there.
  std::vector<IntervalMap<Allocation>::Entry> remove(Range range);
  // Everything that goes away with a context. Pools and mappings outlive it.
  std::vector<Range> remove_owned_by(const void* context);
  void set_access(Range range, int device, bool readable);

  // A framework's share of an allocation: one tensor's storage, rounded up.
  void add_block(Range range) { blocks_.assign(range, {}); }
  void remove_block(Range range);

  // The memory of a model's parameter, until its block is freed.
  void add_parameter(Range range);
  bool is_parameter(uint64_t address) const { return parameters_.find(address) != nullptr; }

  const IntervalMap<Allocation>::Entry* find(uint64_t address) const { return driver_.find(address); }
  // Whether a kernel can read all of it without a fault.
  bool is_readable(Range range, Reader reader) const;
  // All that a kernel could reach from a pointer: its block or else its allocation, as far as it is readable.
  std::optional<Range> reach(uint64_t pointer, Reader reader) const;

 private:
  struct Nothing {};
  uint64_t readable_end(uint64_t address, uint64_t enough, Reader reader) const;

  IntervalMap<Allocation> driver_;
  IntervalMap<Nothing> blocks_;
  IntervalMap<Nothing> parameters_;
};

}  // namespace nanwatch
