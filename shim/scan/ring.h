// Reads the records that scans publish in host memory. It makes no CUDA call, and is not thread-safe.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include "kernels/layout.h"
#include "scan/requests.h"
#include "scan/tickets.h"

namespace nanwatch {

class RingReader {
 public:
  RingReader(kernels::HostState& host, Tickets& tickets) : host_(host), tickets_(tickets) {}

  // As Scanner::poll().
  bool poll(std::vector<ScanResult>& results, bool thorough);
  // Of the gated scans that have run. Any thread may ask.
  uint64_t gated_bytes() const { return gated_bytes_; }

 private:
  uint64_t lap_at(uint64_t position) const;
  uint64_t end_of_published() const;
  // False if the record is not whole, or not there any more.
  bool deliver(uint64_t position, std::vector<ScanResult>& results);
  void add_result(const kernels::Record& record, const kernels::Totals& totals,
                  std::vector<ScanResult>& results);

  kernels::HostState& host_;
  Tickets& tickets_;
  uint64_t next_ = 0;                                        // every position before it is delivered or lost
  std::array<uint64_t, kernels::kRingRecords> delivered_{};  // the last position taken from each slot, plus 1
  std::atomic<uint64_t> gated_bytes_ = 0;
};

}  // namespace nanwatch
