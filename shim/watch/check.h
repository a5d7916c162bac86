// Checks one piece of work: scans those of its inputs that are not known, then its outputs, on the
// program's own stream, and hands it all to the judge.
//
//   Check check(session, queue, site);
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

// Gaps that more than one kind of work can have.
inline constexpr std::string_view kWritesFloatsAsIntegers = "it writes floats through an integer view";
inline constexpr std::string_view kWritesUnscannableFormat =
    "it writes a floating-point format that cannot be scanned";

class Check {
 public:
  Check(Session& session, Queue queue, const WorkSite& site);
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
  void note_gap(std::string_view why) {
    gap_ = why;
    may_write_anywhere_ = true;
  }
  // The same, where the caller has told the ledger which memory that is.
  void note_confined_gap(std::string_view why) {
    if (gap_.empty()) gap_ = why;
  }
  bool has_gap() const { return !gap_.empty(); }
  // The addresses among a launch's arguments. They tell which of several unchecked launches to suspect.
  void note_pointers(std::vector<uint64_t> pointers) { pointers_ = std::move(pointers); }
  // In a capture, adds no nodes for the sake of cuGraphExecUpdate. PyTorch never updates its graphs.
  void omit_placeholders() { has_placeholders_ = false; }

  // The work overwrites nothing but fresh memory and these, so its scans can wait for a batch.
  void allow_batching(std::vector<Range> overwritten = {});

  // Before work that goes unchecked: looks at what has been uploaded and never scanned, so that a NaN which
  // turns up there later can be told to be the upload's or the work's.
  void probe_arrivals();

  void start();
  void finish();

 private:
  struct Batch {
    std::vector<ScanRequest> requests;
    bool is_revocable = false;
  };

  void discard();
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
  bool may_write_anywhere_ = false;
  bool has_placeholders_ = true;
  bool is_batched_ = false;
  std::vector<uint64_t> pointers_;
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
void count_launch(Session& session, const Queue& queue, const WorkSite& site, bool may_wait = true);

// Counts launches as unchecked. They may have written anywhere.
void note_unchecked(Session& session, const Queue& queue, const WorkSite& site, std::string_view why,
                    uint32_t launches, const std::vector<uint64_t>& pointers = {});

}  // namespace nanwatch
