#include "device/scan_batch.h"

#include <algorithm>

namespace nanwatch {
namespace {

// More would leave more launches as suspects after a fault, and save little.
constexpr size_t kMostScans = 16;
// Beyond this the first outputs would have left the L2 cache of a large GPU.
constexpr uint64_t kMostBytes = uint64_t{32} << 20;

}  // namespace

bool ScanBatch::add(const std::shared_ptr<Context>& context, CUstream stream,
                    std::span<const ScanRequest> requests, bool is_revocable) {
  if (waiting_.requests.empty()) {
    waiting_.context = context;
    context_ = context.get();
    stream_ = waiting_.stream = stream;
  }
  if (stream != waiting_.stream || context != waiting_.context) return false;
  for (const ScanRequest& request : requests) {
    waiting_.requests.push_back(request);
    bytes_ += spans_.emplace_back(request.view.span()).bytes();
  }
  waiting_.is_revocable |= is_revocable;
  if (size() >= kMostScans || bytes_ >= kMostBytes) is_due_ = is_full_ = true;
  has_scans_ = size() > 0;
  return true;
}

void ScanBatch::note_coming_write(Range range) {
  if (std::ranges::any_of(spans_, [&](Range span) { return span.overlaps(range); })) is_due_ = true;
}

ScanBatch::Flush ScanBatch::begin_flush() {
  for (const ScanRequest& request : waiting_.requests)
    waiting_.context->pending()->note_late_launch(request.ticket);
  return waiting_;
}

void ScanBatch::end_flush(const Flush& flush, size_t launched) {
  for (const ScanRequest& request : std::span(flush.requests).subspan(launched))
    flush.context->pending()->cancel(request.ticket);
  const size_t count = flush.requests.size();
  waiting_.requests.erase(waiting_.requests.begin(), waiting_.requests.begin() + count);
  spans_.erase(spans_.begin(), spans_.begin() + count);
  if (size() > 0) return;
  bytes_ = 0;
  waiting_.is_revocable = false;
  is_due_ = is_full_ = false;
  has_scans_ = false;
}

void ScanBatch::distrust() {
  for (const ScanRequest& request : waiting_.requests) waiting_.context->pending()->distrust(request.ticket);
}

}  // namespace nanwatch
