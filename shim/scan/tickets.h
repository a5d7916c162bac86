// Hands out tickets. Each use of one has its own generation, so that a scan left over from an earlier use,
// in a graph for one, is refused its memory and its result is known to be out of date.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "kernels/layout.h"

namespace nanwatch {

class Tickets {
 public:
  explicit Tickets(kernels::HostState& host);

  // Only one thread at a time may call these two.
  std::optional<uint32_t> reserve();
  void release(uint32_t ticket);
  void revoke(uint32_t ticket);
  // Odd while the ticket is reserved.
  uint32_t generation(uint32_t ticket) const { return generations_[ticket].load(std::memory_order_relaxed); }

 private:
  kernels::HostState& host_;
  std::array<std::atomic<uint32_t>, kernels::kTickets> generations_{};

  // A queue, so that a ticket rests as long as possible: the first look of an abandoned snapshot reports
  // nothing, and may still be using the ticket's device state when it is released.
  std::array<uint16_t, kernels::kTickets> free_;
  uint64_t taken_ = 0;
  uint64_t returned_ = kernels::kTickets;
};

}  // namespace nanwatch
