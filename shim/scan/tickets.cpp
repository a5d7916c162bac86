#include "scan/tickets.h"

#include <numeric>

namespace nanwatch {

Tickets::Tickets(kernels::HostState& host, uint64_t states) : host_(host), states_(states) {
  std::iota(free_.begin(), free_.end(), 0);
  add_page(states + kernels::kTickets * sizeof(kernels::TicketState));
}

std::optional<uint32_t> Tickets::reserve() {
  if (taken_ == returned_) return std::nullopt;
  const uint32_t ticket = free_[taken_++ % free_.size()];
  gatings_[ticket].element_bytes.store(0, std::memory_order_relaxed);
  return begin_use(ticket);
}

std::optional<uint32_t> Tickets::reserve_for_graph() {
  if (free_for_graphs() == 0) return std::nullopt;
  ++taken_for_graphs_;
  return begin_use(freed_by_graphs_.empty() ? first_unused_++
                                            : freed_by_graphs_.extract(freed_by_graphs_.begin()).value());
}

void Tickets::release(uint32_t ticket) {
  if (generation(ticket) % 2 == 0) return;
  std::atomic_ref(host_.permits[ticket]).store(0, std::memory_order_release);
  generation_of(ticket).store(generation(ticket) + 1, std::memory_order_relaxed);
  if (ticket < kernels::kTickets) {
    free_[returned_++ % free_.size()] = ticket;
  } else {
    freed_by_graphs_.insert(ticket);
    --taken_for_graphs_;
  }
}

void Tickets::add_page(uint64_t states) {
  pages_.at(page_count_) = std::make_unique<Page>(states);
  ++page_count_;
}

void Tickets::revoke(uint32_t ticket) {
  // Sequentially consistent, so that the device can see it before the caller goes on to free the memory.
  std::atomic_ref(host_.permits[ticket]).store(0);
}

uint64_t Tickets::state_of(uint32_t ticket) const {
  if (ticket < kernels::kTickets) return states_ + ticket * sizeof(kernels::TicketState);
  return page_of(ticket).states + ticket % kernels::kPageTickets * sizeof(kernels::TicketState);
}

std::atomic<uint32_t>& Tickets::generation_of(uint32_t ticket) const {
  return ticket < kernels::kTickets ? generations_[ticket]
                                    : page_of(ticket).generations[ticket % kernels::kPageTickets];
}

uint32_t Tickets::begin_use(uint32_t ticket) {
  const uint32_t next = generation(ticket) + 1;
  generation_of(ticket).store(next, std::memory_order_relaxed);
  std::atomic_ref(host_.permits[ticket]).store(next, std::memory_order_release);
  return ticket;
}

}  // namespace nanwatch
