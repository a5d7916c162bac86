// The way to ask for scans, and to have their results judged.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/stream_ref.h"
#include "lineage/ledger.h"
#include "scan/requests.h"

namespace nanwatch {

// Scans that are to be launched together.
struct ScanList {
  std::vector<ScanRequest> requests;
  bool is_revocable = false;
};

class ScanQueue {
 public:
  // Opens a ticket, and adds its scan to the list. Nothing if the view cannot be read, or there is no room.
  // A speculative scan may read memory that the program's own work does not.
  virtual std::optional<Ticket> open_scan(const StreamRef& stream, const View& view, bool is_speculative,
                                          ScanList& list, uint32_t slice_length = 0) = 0;
  // Hands work to the judge, with a ticket for each output that is being scanned or gated.
  virtual void submit(Context& context, const WorkRef& work,
                      std::span<const std::optional<Ticket>> tickets) = 0;

 protected:
  ~ScanQueue() = default;
};

// Work that scans an input whose version is not known, and gives it one.
WorkRef plan_scan_of(Input& input, Ledger& ledger, const WorkSite& reader);

}  // namespace nanwatch
