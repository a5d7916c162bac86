// The tables that can fill up in a long run. Whoever drops something notes it here, and the user is told.
#pragma once

#include <atomic>
#include <cstdint>

namespace nanwatch {

enum class Limit : uint8_t {
  range_names,
  range_depth,
  stacks,
  captured_scans,
  copied_images,
  shared_values,
  compiled_programs,
  graph_nodes,
  records
};

// A bit for each limit.
inline constinit std::atomic<uint32_t> reached_limits = 0;

constexpr uint32_t bit_of(Limit limit) {
  return uint32_t{1} << static_cast<int>(limit);
}

inline void note_reached(Limit limit) {
  reached_limits.fetch_or(bit_of(limit), std::memory_order_relaxed);
}

}  // namespace nanwatch
