// Reads the records that scans publish in host memory. It makes no CUDA call, and is not thread-safe.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/layout.h"
#include "scan/requests.h"
#include "scan/tickets.h"

namespace nanwatch {

class RingReader {
 public:
  RingReader(kernels::HostState& host, const Tickets& tickets) : host_(host), tickets_(tickets) {}

  // As Scanner::poll().
  bool poll(std::vector<ScanResult>& results, bool thorough);

 private:
  uint64_t sequence_at(uint64_t position) const;
  uint64_t end_of_published() const;
  bool deliver(uint64_t position, std::vector<ScanResult>& results);

  kernels::HostState& host_;
  const Tickets& tickets_;
  uint64_t next_ = 0;                                        // every position before it is delivered or lost
  std::array<uint64_t, kernels::kRingRecords> delivered_{};  // the last sequence word taken from each slot
};

}  // namespace nanwatch
