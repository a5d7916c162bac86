// The base of the engine's parts: it owns the tables and their lock, and it launches the scans.
//
// The lock is never held across a CUDA call, a call into Python or the writing of a report.
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

#include "base/deadline.h"
#include "base/guarded.h"
#include "engine/internal/tables.h"

namespace nanwatch {

class Tracker {
 public:
  explicit Tracker(const Config& config) : config_(config), steps_(config), tables_(config, steps_, batch_) {}

  Locked<Tables> lock() { return tables_.lock(); }
  Locked<Tables> try_lock() { return tables_.try_lock(); }
  void hold_across_forks() { tables_.hold_across_forks(); }

  // No method from here on may be called with the lock held, unless it is given the tables.

  const Config& config() const { return config_; }
  const Steps& steps() const { return steps_; }
  void note_backward_pass() { steps_.note_backward_pass(); }

  // Until one is set, every call fails.
  const Driver& driver() const { return *driver_; }
  bool has_driver() const { return driver_ != &kNoDriver; }
  void set_driver(const Driver& driver) { driver_ = &driver; }

  bool has_open_captures() const { return open_captures_ > 0; }
  void note_capture_begun();
  // False if a capture is open. Otherwise it gives the answer of `ask`, and none begins meanwhile. That must
  // be brief.
  template <class Ask>
  bool unless_capturing(Ask ask) {
    const std::unique_lock no_capture(capture_start_, deadline_in(kCapturePatience));
    return no_capture && !has_open_captures() && ask();
  }
  void note_capture_ended(const Tables& /*locked*/) { open_captures_ -= open_captures_ > 0; }

  // Launches outside the step window are counted apart, to keep them clear of the lock.
  void count_passed_launch() { passed_launches_.fetch_add(1, std::memory_order_relaxed); }
  Coverage coverage(const Tables& tables) const;
  uint64_t launches(const Tables& tables) const { return tables.coverage.launches + passed_launches_; }
  // The timeline, brought up to date with those launches.
  Timeline& timeline(Tables& tables) const;

  // Launches scans at once. With a snapshot, they are the second halves of a comparison.
  void launch(const StreamRef& stream, ScanList& scans, const Snapshot* snapshot = nullptr);
  // Before work that goes unchecked: scans what has been uploaded and never scanned, so that a NaN which
  // turns up there later can be told to be the upload's or the work's.
  void probe_arrivals(const StreamRef& stream);

  const ScanBatch& batch() const { return batch_; }
  void flush_batch() {
    if (!batch_.is_empty()) launch_batch();
    if (has_unscanned_state_) scan_state();
  }
  // Lasting state that is written between samples waits for its scan as a batch does. It may be overwritten
  // meanwhile, and is then scanned only once.
  bool has_unscanned_state() const { return has_unscanned_state_; }
  void note_state_of(const Tables& tables) {
    has_unscanned_state_ = tables.trail.stream_of_state().has_value();
  }
  void scan_state();

  // Waits for the scans that the filter picks, for as long as results keep coming. Returns false if none came
  // for `patience`. It makes no CUDA call that waits.
  bool await_scans(const PendingScans::Filter& filter, std::chrono::milliseconds patience);

 private:
  static constexpr Driver kNoDriver{};
  // The driver may hold locks during a CUPTI callback, so a wait for capture_start_ has an end.
  static constexpr std::chrono::seconds kCapturePatience{1};

  void launch_batch();
  size_t scan(Context& context, CUstream stream, std::span<const ScanRequest> requests, ScanOptions options,
              const Snapshot* snapshot) const;

  const Config& config_;
  std::atomic<const Driver*> driver_ = &kNoDriver;
  std::atomic<int> open_captures_ = 0;
  std::atomic<uint64_t> passed_launches_ = 0;
  std::atomic<bool> has_unscanned_state_ = false;
  Steps steps_;
  ScanBatch batch_;
  // Held while the batch is launched, so that no other thread's work can overtake it. Taken before the lock.
  std::timed_mutex flushing_;
  std::timed_mutex capture_start_;
  Guarded<Tables> tables_;
};

}  // namespace nanwatch
