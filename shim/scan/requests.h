// What goes into a scan, and what comes out.
#pragma once

#include <cstdint>

#include "memory/stats.h"
#include "memory/view.h"

namespace nanwatch {

// Names one view's scan from Scanner::reserve() to release(). A captured scan reports under it on every
// replay.
using Ticket = uint32_t;

struct ScanRequest {
  View view;
  Ticket ticket = 0;
  // If not 0, the view has at most Stats::kSlices such slices, and under 2^32 elements.
  uint32_t slice_length = 0;
};

struct ScanResult {
  Ticket ticket = 0;
  uint32_t run = 0;  // 0 the first time that the ticket's scan runs, then one more for each replay
  bool revoked = false;
  Stats stats;
};

struct ScanOptions {
  bool revocable = false;  // the kernel asks the host first whether revoke() was called
  bool measure_smallest = false;
  bool is_in_graph = false;  // it is revocable, and obeys switch_graphs()
};

// Device scratch in which look_before() notes the non-finite elements of some dense views.
struct Snapshot {
  uint32_t lease = 0;
  uint64_t serial = 0;
};

}  // namespace nanwatch
