// Memory and contexts come and go. One read of memory that has gone would kill the program, so nothing is
// given back while a scan might still read it.
#pragma once

#include <optional>
#include <vector>

#include "engine/stream_ref.h"
#include "lineage/birth.h"
#include "memory/allocations.h"

namespace nanwatch {

class Streams;
class Tracker;
class Waits;

class Memory {
 public:
  using Entry = IntervalMap<Allocation>::Entry;

  Memory(Tracker& tracker, Streams& streams, Waits& waits)
      : tracker_(tracker), streams_(streams), waits_(waits) {}

  // The driver's allocations.

  void add(Range range, Allocation allocation, const WorkSite& site);
  // A __device__ or __managed__ variable, which starts with its initial value. Does nothing if it is known.
  void add_variable(Range range, Allocation allocation, const WorkSite& site);
  std::optional<Entry> find(uint64_t address) const;
  std::vector<Range> variables_of(const void* module) const;
  bool is_readable(Range range, const StreamRef& stream) const;
  // See Allocations::set_access().
  void set_access(Range range, int device, bool is_readable, bool has_multicast);

  // Call before the memory is freed, since another thread can be given the address as soon as it is. `stream`
  // is that of a stream-ordered free. Returns what to restore() if the free fails.
  std::vector<Entry> retire(Range range, CUstream stream = nullptr);
  void restore(const std::vector<Entry>& retired);
  // Waits for the scans that read a range, and revokes any that a graph would make later.
  void end_scans_of(Range range, CUstream stream = nullptr);

  // Before a call that may destroy a context, and after one that has.
  void end_scans_in(CUcontext context);
  void forget_context(CUcontext context);

  // A framework's blocks, which it cuts from those allocations.

  // `explicit_site` is there if the user asked for uninitialised memory, and so may read it.
  void add_block(Range range, AllocSite asker, const std::optional<WorkSite>& explicit_site);
  void remove_block(Range range);
  // The block of a tensor on the CPU is being freed.
  void remove_host_block(Range range);
  // The memory of a model's parameter, until its block is freed.
  void add_parameter(Range range);
  bool is_parameter(uint64_t address) const;

  // Frees will no longer be seen, so no scan may read anything more.
  void revoke_all_scans();

 private:
  Tracker& tracker_;
  Streams& streams_;
  Waits& waits_;
};

}  // namespace nanwatch
