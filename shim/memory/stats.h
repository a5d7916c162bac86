// What a scan found in one view.
#pragma once

#include <cstdint>

namespace nanwatch {

// Counts are of elements. A complex element is NaN if either part is, Inf if either part is (so it can be
// both; its first infinite part gives the sign) and zero if both are; min, max and mean run over its parts.
struct Stats {
  static constexpr uint32_t kSlices = 64;

  uint64_t numel = 0;
  uint64_t num_nan = 0;
  uint64_t num_pos_inf = 0;
  uint64_t num_neg_inf = 0;
  uint64_t num_zero = 0;
  // Min and max ignore NaN and include Inf. They are NaN if nothing else was there.
  double min = 0;
  double max = 0;
  double mean = 0;
  // The smallest magnitude above zero, or Inf. Measured for f32 only, and only on request.
  double smallest = 0;
  // Element numbers of the first and last NaN or Inf, if there is one.
  uint64_t first_bad = 0;
  uint64_t last_bad = 0;
  // If the scan was given a slice length: bit N is set if the Nth run of that many elements holds one.
  uint64_t bad_slices = 0;
  // In a scan against a snapshot, non-finite elements that were there before with the same bits, and those
  // that the snapshot had no room to remember. Neither kind enters any other field but numel.
  uint64_t num_stale = 0;
  uint64_t num_undecided = 0;

  uint64_t num_inf() const { return num_pos_inf + num_neg_inf; }
  bool finite() const { return num_nan == 0 && num_inf() == 0; }
};

}  // namespace nanwatch
