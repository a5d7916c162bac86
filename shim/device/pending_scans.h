// The scans of one context whose results are awaited, and the work that each belongs to.
// Not thread-safe.
//
// A ticket is opened, expected before each launch of its scan, and released once it is closed and no result
// is awaited. Only a captured scan is expected more than once.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "device/timeline.h"
#include "lineage/judge.h"
#include "scan/scanner.h"

namespace nanwatch {

class PendingScans {
 public:
  struct Scan {
    Range range;
    Timeline::Stream stream;
    // It may read memory that the program's own work does not, so the program cannot know to wait for it.
    bool is_speculative = false;
    bool is_captured = false;
    std::shared_ptr<const Snapshot> snapshot;
    uint64_t time = 0;           // on the timeline, when it was last launched
    std::optional<Ticket> head;  // of its graph
  };
  using Filter = std::function<bool(const Scan&)>;

  PendingScans(Scanner& scanner, Judge& judge, Timeline& timeline)
      : scanner_(scanner), judge_(judge), timeline_(timeline) {}

  // Nothing if there is no room for another scan. A captured scan stays open until close().
  std::optional<Ticket> open(const Scan& scan);
  void close(Ticket ticket);
  // Keeps a snapshot until the scan is closed.
  void attach(Ticket ticket, std::shared_ptr<const Snapshot> snapshot);

  // Call before the scan is launched or replayed, since its result can come at once.
  void expect(Ticket ticket, const WorkRef& work, int output_number);
  // The same for a replay that keeps its results, and returns its number. The work has one output, and those
  // results that are published go to `kept` first.
  uint32_t expect_replay(Ticket head, const WorkRef& work, std::vector<ScanResult>& kept);
  // The scan will run, but nobody wants its result.
  void ignore_next(Ticket ticket) { ++slot_of(ticket).runs; }
  // A graph need not run on the stream that it was made on.
  void note_stream(Ticket ticket, const Timeline::Stream& stream) { slot_of(ticket).scan.stream = stream; }
  // It is being launched only now, after all that is on the timeline.
  void note_late_launch(Ticket ticket);
  // Later work may overwrite its memory first, so its result will count as lost.
  void distrust(Ticket ticket) {
    if (Slot* const slot = find(ticket)) slot->is_distrusted = true;
  }
  // The launch that was last expected did not happen.
  void cancel(Ticket ticket);

  // Hands new results to the judge. Returns whether there were any.
  bool collect(bool thorough);
  size_t awaited() const { return awaited_; }
  bool awaits(const Filter& filter) const;
  // Stops scans that have not started from reading anything, now and on every replay. Returns whether one
  // of them may have started already.
  bool revoke(const Filter& filter);
  // These scans have finished, so any whose record an overflow of the ring may have taken is lost.
  void drop_lost(const Filter& is_finished);
  // No result will come for what is awaited now.
  void give_up();

 private:
  struct Expected {
    uint32_t run = 0;
    WorkRef work;
    int output_number = 0;
    std::vector<ScanResult>* kept = nullptr;  // which the work owns
  };
  struct Slot {
    Ticket ticket = 0;
    Scan scan;
    std::vector<Expected> expected;  // oldest first
    uint32_t runs = 0;
    uint32_t runs_reported = 0;
    bool is_closed = false;
    bool is_revoked = false;
    bool is_distrusted = false;
    bool may_be_lost = false;
    bool has_closed_members = false;  // for a head: they are released with it
  };

  Slot* find(Ticket ticket);
  Slot& slot_of(Ticket ticket);
  // The slot that tells whether its scan is running: its head's, while a replay that keeps its results is.
  const Slot& runner_of(const Slot& slot) const;
  bool is_picked(const Slot& slot, const Filter& filter) const;
  void note_overflow();
  void drop_unreported(const Filter& is_finished);
  void prefetch_work_of(const ScanResult& result);
  void accept(const ScanResult& result);
  void deliver_oldest(Slot& slot, const std::optional<Stats>& stats, bool is_skipped = false);
  void release_if_done(Ticket ticket);
  void release(Ticket ticket);

  Scanner& scanner_;
  Judge& judge_;
  Timeline& timeline_;
  std::vector<Slot> slots_;                         // of the tickets that are in use, in no order
  std::vector<uint32_t> positions_;                 // by ticket: where its slot is
  std::vector<std::vector<Expected>> spare_lists_;  // of released slots, for their capacity
  std::vector<ScanResult> results_;
  std::map<Ticket, std::vector<ScanResult>> unclosed_;  // by head
  size_t awaited_ = 0;
  bool has_overflowed_ = false;  // and some scan may still be lost
};

}  // namespace nanwatch
