// Hands out tickets. Each use of one has its own generation, so that a scan left over from an earlier use,
// in a graph for one, is refused its memory and its result is known to be out of date.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>

#include "kernels/layout.h"

namespace nanwatch {

class Tickets {
 public:
  static constexpr uint32_t kMostPages = (kernels::kAllTickets - kernels::kTickets) / kernels::kPageTickets;

  // `states` is the device's address of DeviceState::tickets, which hold the first page too.
  explicit Tickets(kernels::HostState& host, uint64_t states = 0);

  // Only one thread at a time may call these three.
  std::optional<uint32_t> reserve();
  // The lowest that is free, so that a graph's lie in few runs.
  std::optional<uint32_t> reserve_for_graph();
  void release(uint32_t ticket);

  // Only one thread at a time may call this. `states` is kPageTickets of them, all zero.
  void add_page(uint64_t states);
  uint32_t pages() const { return page_count_; }
  uint32_t free_for_graphs() const { return page_count_ * kernels::kPageTickets - taken_for_graphs_; }

  void revoke(uint32_t ticket);
  // Odd while the ticket is reserved.
  uint32_t generation(uint32_t ticket) const { return generation_of(ticket).load(std::memory_order_relaxed); }
  uint64_t state_of(uint32_t ticket) const;
  bool exists(uint32_t ticket) const {
    return ticket < kernels::kTickets + page_count_ * kernels::kPageTickets;
  }

  // What the ring's reader needs of a gated scan. Its copy in HostState is not made for other threads.
  struct Gating {
    std::atomic<uint32_t> next = 0;
    std::atomic<uint32_t> element_bytes = 0;  // 0 if the scan is not gated
  };
  Gating& gating_of(uint32_t ticket) { return gatings_[ticket]; }

 private:
  struct Page {
    uint64_t states = 0;
    std::array<std::atomic<uint32_t>, kernels::kPageTickets> generations{};
  };

  Page& page_of(uint32_t ticket) const {
    return *pages_[(ticket - kernels::kTickets) / kernels::kPageTickets];
  }
  std::atomic<uint32_t>& generation_of(uint32_t ticket) const;
  uint32_t begin_use(uint32_t ticket);

  kernels::HostState& host_;
  uint64_t states_;
  mutable std::array<std::atomic<uint32_t>, kernels::kTickets> generations_{};
  std::array<Gating, kernels::kTickets> gatings_;

  // A queue, so that a ticket rests as long as possible: the first look of an abandoned snapshot reports
  // nothing, and may still be using the ticket's device state when it is released.
  std::array<uint16_t, kernels::kTickets> free_;
  uint64_t taken_ = 0;
  uint64_t returned_ = kernels::kTickets;

  std::array<std::unique_ptr<Page>, kMostPages> pages_;
  std::atomic<uint32_t> page_count_ = 0;
  std::atomic<uint32_t> taken_for_graphs_ = 0;
  uint32_t first_unused_ = kernels::kTickets;
  std::set<uint32_t> freed_by_graphs_;
};

}  // namespace nanwatch
