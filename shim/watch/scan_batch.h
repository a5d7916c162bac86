// Scans that have been put off, so that one launch can take many. Only work whose writes are all known
// beforehand may put its scans off. They are launched before anything else could rewrite or free their
// memory, be ordered after them, or wait for them.
#pragma once

#include <atomic>
#include <mutex>
#include <span>
#include <vector>

#include "watch/call.h"
#include "watch/queue.h"

namespace nanwatch {

class ScanBatch {
 public:
  // These need the session's mutex. add() takes nothing if scans are waiting for another stream.
  bool add(const Queue& queue, std::span<const ScanRequest> requests, bool is_revocable);
  void note_coming_write(Range range);
  size_t size() const { return requests_.size(); }

  // These must not have it.
  void flush(Session& session) {
    if (has_scans_) launch(session);
  }
  // Before work that has noted its writes.
  void flush_if_due(Session& session, const Queue& queue) {
    if (has_scans_ && (is_due_ || stream_ != queue.stream || context_ != queue.context.get()))
      launch(session);
  }
  bool is_empty() const { return !has_scans_; }
  bool is_full() const { return is_full_; }
  // Where no CUDA may be called.
  void abandon(Session& session);
  // Before a call that could overtake the scans. One that is only observed has done so already.
  void make_way_for(Call& call) { call.is_only_observed ? abandon(call.session) : flush(call.session); }

 private:
  void launch(Session& session);
  void spoil();
  void settle(size_t count, size_t launched);

  // Held while scans are launched, so that no other thread's work can overtake them.
  std::timed_mutex launching_;
  std::atomic<bool> has_scans_ = false;
  std::atomic<bool> is_due_ = false;
  std::atomic<bool> is_full_ = false;
  std::atomic<CUstream> stream_ = nullptr;
  std::atomic<const Context*> context_ = nullptr;

  Queue queue_;
  std::vector<ScanRequest> requests_;
  std::vector<Range> spans_;
  uint64_t bytes_ = 0;
  bool is_revocable_ = false;
};

}  // namespace nanwatch
