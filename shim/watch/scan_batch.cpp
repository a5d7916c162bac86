#include "watch/scan_batch.h"

#include <algorithm>

#include "watch/session.h"

namespace nanwatch {
namespace {

// More would leave more launches as suspects after a fault, and save little.
constexpr size_t kMostScans = 16;
// Beyond this the first outputs would have left the L2 cache of a large GPU.
constexpr uint64_t kMostBytes = uint64_t{32} << 20;
// A launch can block behind a kernel that is waiting for this very thread.
constexpr std::chrono::seconds kPatience{1};

}  // namespace

bool ScanBatch::add(const Queue& queue, std::span<const ScanRequest> requests, bool is_revocable) {
  if (requests_.empty()) {
    queue_ = queue;
    stream_ = queue.stream;
    context_ = queue.context.get();
  }
  if (queue.stream != queue_.stream || queue.context != queue_.context) return false;
  for (const ScanRequest& request : requests) {
    requests_.push_back(request);
    bytes_ += spans_.emplace_back(request.view.span()).bytes();
  }
  is_revocable_ |= is_revocable;
  if (requests_.size() >= kMostScans || bytes_ >= kMostBytes) is_due_ = is_full_ = true;
  has_scans_ = !requests_.empty();
  return true;
}

void ScanBatch::note_coming_write(Range range) {
  if (std::ranges::any_of(spans_, [&](Range span) { return span.overlaps(range); })) is_due_ = true;
}

void ScanBatch::abandon(Session& session) {
  if (!has_scans_) return;
  const std::unique_lock only_one(launching_, std::try_to_lock);
  const std::lock_guard lock(session.mutex);
  if (!only_one) return spoil();
  if (!requests_.empty()) settle(requests_.size(), 0);
}

// Another thread is launching them, and the caller's work may get in first.
void ScanBatch::spoil() {
  for (const ScanRequest& request : requests_) queue_.context->pending->spoil(request.ticket);
}

// The scans stay listed until they have been launched, so that other threads still know to wait.
void ScanBatch::launch(Session& session) {
  std::unique_lock only_one(launching_, std::try_to_lock);
  const bool has_turn = only_one || only_one.try_lock_until(deadline_in(kPatience));
  std::unique_lock lock(session.mutex);
  if (!has_turn) return spoil();
  if (requests_.empty()) return;
  const std::vector<ScanRequest> requests = requests_;
  const ScanOptions options{is_revocable_, session.config.mode == DebugMode::check_all_for_overflow};
  Context& context = *queue_.context;
  for (const ScanRequest& request : requests) context.pending->postpone(request.ticket);
  lock.unlock();

  size_t launched = 0;
  if (context.can_scan) {
    const ContextScope current(session.driver(), context.handle);
    launched = context.scanner->scan(stream_, requests, options);
  }
  lock.lock();
  settle(requests.size(), launched);
}

void ScanBatch::settle(size_t count, size_t launched) {
  for (size_t number = launched; number < count; ++number)
    queue_.context->pending->cancel(requests_[number].ticket);
  requests_.erase(requests_.begin(), requests_.begin() + count);
  spans_.erase(spans_.begin(), spans_.begin() + count);
  if (!requests_.empty()) return;
  bytes_ = 0;
  is_revocable_ = false;
  is_due_ = is_full_ = false;
  has_scans_ = false;
}

}  // namespace nanwatch
