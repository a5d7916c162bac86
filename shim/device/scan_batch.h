// Scans that have been deferred, so that one launch can take many. Only work whose writes are all known
// beforehand may defer its scans, since they must be launched before their memory is written again.
//
// There is one batch, for one stream at a time: a block that is freed on one stream may be reused on another.
// Not thread-safe, but for three queries.
#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "device/graph_table.h"

namespace nanwatch {

class ScanBatch {
 public:
  // The scans that one flush launches.
  struct Flush {
    std::shared_ptr<Context> context;
    CUstream stream = nullptr;
    std::vector<ScanRequest> requests;
    bool is_revocable = false;
    std::shared_ptr<Recording> capture;
    std::optional<Ticket> head;  // of that
  };

  // Takes nothing, and returns false, if scans are waiting for another stream.
  bool add(const std::shared_ptr<Context>& context, CUstream stream,
           const std::shared_ptr<Recording>& capture, std::span<const ScanRequest> requests,
           bool is_revocable);
  // Makes the batch due if it has a scan of that memory.
  void note_coming_write(Range range);
  size_t size() const { return waiting_.requests.size(); }

  // is_empty(), is_full() and is_due_before() may be called on any thread.
  bool is_empty() const { return !has_scans_; }
  bool is_full() const { return is_full_; }
  // Whether it must be launched before more work that has noted its writes goes to this stream.
  bool is_due_before(const Context* context, CUstream stream) const {
    return has_scans_ && (is_due_ || stream_ != stream || context_ != context);
  }

  // The scans stay listed until end_flush(), so that other threads still know to wait for them.
  Flush begin_flush();
  // Those beyond the first `launched` count as lost.
  void end_flush(const Flush& flush, size_t launched);
  // Later work may get in before the scans, so their results will count as lost.
  void distrust();

 private:
  Flush waiting_;
  std::vector<Range> spans_;  // of the requests
  uint64_t ungated_ = 0;
  std::atomic<bool> has_scans_ = false;
  std::atomic<bool> is_due_ = false;
  std::atomic<bool> is_full_ = false;
  std::atomic<CUstream> stream_ = nullptr;
  std::atomic<const Context*> context_ = nullptr;
};

}  // namespace nanwatch
