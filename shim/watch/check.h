// Checks one piece of work: scans those of its inputs that are not known, then its outputs, on the
// program's own stream, and hands it all to the judge.
//
//   Check check(session, queue, label);
//   check.work().inputs = ...;   check.start();    // before the work is enqueued
//   check.work().outputs = ...;  check.finish();   // after
//
// Outputs that are found by comparison must be there before start().
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "lineage/work.h"
#include "watch/queue.h"

namespace nanwatch {

class Ledger;

class Check {
 public:
  Check(Session& session, Queue queue, const Label& label);
  // Work that is never finished, because its launch failed, is forgotten.
  ~Check();
  Check(const Check&) = delete;
  Check& operator=(const Check&) = delete;

  Work& work() const { return *work_; }
  const Queue& queue() const { return queue_; }
  // An operator that used several streams is scanned on the one that it returns its results on.
  void move_to(CUstream stream) { queue_.stream = stream; }

  // Scans a view before the work, although the work does not read it.
  void survey(const View& view) { surveyed_.push_back(view); }
  // Some of what the work writes cannot be scanned, so its launches count as unchecked.
  void note_gap(std::string_view why) { gap_ = why; }

  // The work overwrites nothing but fresh memory and these, so its scans can wait for a batch.
  void allow_batching(std::vector<Range> overwritten = {});

  void start();
  void finish();

 private:
  struct Batch {
    std::vector<ScanRequest> requests;
    bool is_revocable = false;
  };

  Ledger& ledger();
  std::optional<Ticket> add_scan(Batch& batch, const View& view, bool is_speculative);
  std::optional<Ticket> resolve(Input& input, Batch& looks);
  void take_snapshot();
  void launch(const Batch& batch, bool against_snapshot = false);
  void put_off(Batch& batch);
  void hold_place();
  void record();

  Session& session_;
  Queue queue_;
  WorkRef work_;
  std::string_view gap_;
  bool is_batched_ = false;
  std::vector<Range> overwritten_;
  std::vector<View> surveyed_;
  std::vector<std::optional<Ticket>> input_tickets_;
  std::vector<std::optional<Ticket>> output_tickets_;
  Batch compared_;
  std::shared_ptr<const Snapshot> snapshot_;
};

// The ledger that describes the queue's memory. The session's mutex must be held.
Ledger& ledger_of(Session& session, const Queue& queue);

// Enters a change in the ledger: now, or at each replay if the queue is capturing.
void book(Session& session, const Queue& queue, const std::function<void(Ledger&)>& change);

// Counts a launch that the program has just made. Under --sync this waits for it, unless it may be waiting
// for other ranks, so that a fault is known to be its own.
void count_launch(Session& session, const Queue& queue, const Label& label, bool may_wait = true);

// Counts launches as unchecked. They may have written anywhere.
void note_unchecked(Session& session, const Queue& queue, const Label& label, std::string_view why,
                    uint32_t launches);

}  // namespace nanwatch
