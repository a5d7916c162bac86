// What goes into a scan, and what comes out.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

#include "kernels/sightings.h"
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
  Sightings alarms = 0;       // those that raise the alarm
  bool is_at_escape = false;  // in a graph: it runs between the samples of --every too
  // A gated scan runs only if the alarm was raised by its own launch, or by one since Scanner::next_launch()
  // gave this number. In a graph it runs only between samples, in a replay that has news.
  std::optional<uint64_t> gate;
  // For a gated scan in a graph: a ticket from reserve(), which gives it a place to wait.
  std::optional<Ticket> place;
};

inline void put_gated_last(std::span<ScanRequest> requests) {
  const auto is_ungated = [](const ScanRequest& request) { return !request.gate; };
  if (!std::ranges::is_partitioned(requests, is_ungated)) std::ranges::stable_partition(requests, is_ungated);
}

struct ScanResult {
  enum class Kind : uint8_t {
    published,
    skipped,  // it was gated, and there was no alarm
    kept,     // it belongs to the replay that is closed next
    closing,  // of a replay; the ticket is its graph's head
  };

  Ticket ticket = 0;
  uint32_t run = 0;  // 0 the first time that the ticket's scan is published, then one more for each replay
  bool revoked = false;
  Stats stats;
  Kind kind = Kind::published;
};

struct ScanOptions {
  bool revocable = false;  // the kernel asks the host first whether revoke() was called
  bool measure_smallest = false;
  bool is_in_graph = false;    // it is revocable, and obeys switch_graphs()
  std::optional<Ticket> head;  // of that graph, by which it obeys set_graph_mode() too
};

// Device scratch in which look_before() notes the non-finite elements of some dense views.
struct Snapshot {
  uint32_t lease = 0;
  uint64_t serial = 0;
};

}  // namespace nanwatch
