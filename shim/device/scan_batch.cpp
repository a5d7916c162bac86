#include "device/scan_batch.h"

#include <algorithm>

namespace nanwatch {
namespace {

// More would leave more launches as suspects after a fault, and save little.
constexpr size_t kMostScans = 16;
constexpr size_t kMostWithGated = 256;

}  // namespace

bool ScanBatch::add(const std::shared_ptr<Context>& context, CUstream stream,
                    const std::shared_ptr<Recording>& capture, std::span<const ScanRequest> requests,
                    bool is_revocable) {
  if (waiting_.requests.empty()) {
    waiting_.context = context;
    waiting_.capture = capture;
    context_ = context.get();
    stream_ = waiting_.stream = stream;
  }
  if (stream != waiting_.stream || context != waiting_.context || capture != waiting_.capture) return false;
  for (const ScanRequest& request : requests) {
    waiting_.requests.push_back(request);
    spans_.push_back(request.view.span());
    ungated_ += !request.gate;
  }
  waiting_.is_revocable |= is_revocable;
  if (ungated_ >= kMostScans || size() >= kMostWithGated) is_due_ = is_full_ = true;
  has_scans_ = size() > 0;
  return true;
}

void ScanBatch::note_coming_write(Range range) {
  if (std::ranges::any_of(spans_, [&](Range span) { return span.overlaps(range); })) is_due_ = true;
}

ScanBatch::Flush ScanBatch::begin_flush() {
  for (const ScanRequest& request : waiting_.requests)
    waiting_.context->pending()->note_late_launch(request.ticket);
  Flush flush = waiting_;
  if (flush.capture) flush.head = flush.capture->head_in(*flush.context);
  put_gated_last(flush.requests);
  return flush;
}

void ScanBatch::end_flush(const Flush& flush, size_t launched) {
  for (const ScanRequest& request : std::span(flush.requests).subspan(launched))
    flush.context->pending()->cancel(request.ticket);
  if (flush.capture) flush.capture->has_missing_scans |= launched < flush.requests.size();
  const size_t count = flush.requests.size();
  waiting_.requests.erase(waiting_.requests.begin(), waiting_.requests.begin() + count);
  spans_.erase(spans_.begin(), spans_.begin() + count);
  if (size() > 0) return;
  ungated_ = 0;
  waiting_.is_revocable = false;
  waiting_.capture.reset();
  is_due_ = is_full_ = false;
  has_scans_ = false;
}

void ScanBatch::distrust() {
  if (waiting_.capture) waiting_.capture->has_missing_scans = true;
  for (const ScanRequest& request : waiting_.requests) waiting_.context->pending()->distrust(request.ticket);
}

}  // namespace nanwatch
