#include "scan/tickets.h"

#include <numeric>

namespace nanwatch {

Tickets::Tickets(kernels::HostState& host) : host_(host) {
  std::iota(free_.begin(), free_.end(), 0);
}

std::optional<uint32_t> Tickets::reserve() {
  if (taken_ == returned_) return std::nullopt;
  const uint32_t ticket = free_[taken_++ % free_.size()];
  const uint32_t next = generation(ticket) + 1;
  generations_[ticket].store(next, std::memory_order_relaxed);
  std::atomic_ref(host_.permits[ticket]).store(next, std::memory_order_release);
  return ticket;
}

void Tickets::release(uint32_t ticket) {
  if (generation(ticket) % 2 == 0) return;
  std::atomic_ref(host_.permits[ticket]).store(0, std::memory_order_release);
  generations_[ticket].store(generation(ticket) + 1, std::memory_order_relaxed);
  free_[returned_++ % free_.size()] = ticket;
}

void Tickets::revoke(uint32_t ticket) {
  // Sequentially consistent, so that the device can see it before the caller goes on to free the memory.
  std::atomic_ref(host_.permits[ticket]).store(0);
}

}  // namespace nanwatch
