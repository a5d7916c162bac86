// Which version each byte of device memory holds, in the order in which the program enqueues its work.
// Not thread-safe.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "lineage/change_log.h"
#include "lineage/known_bytes.h"
#include "lineage/work.h"
#include "memory/interval_map.h"

namespace nanwatch {

// What best explains a NaN among these pieces. Null if scans account for all of them.
const Piece* likeliest_source(std::span<const Piece> pieces, Range within);

// What the work in a capture touches.
struct Footprint {
  struct Nothing {};

  IntervalMap<Nothing> written;
  std::vector<Range> read;  // with something in them that had not been written yet
  bool has_unchecked_work = false;

  bool has_written_in(Range range) const;
  void note_read(Range range);
};

class Ledger {
 public:
  Ledger();
  // A blank one, in which the versions of that epoch hold.
  explicit Ledger(uint64_t epoch);
  // For a capture. It trusts nothing from before, since that may have changed by the time of a replay.
  Ledger copy_for_capture() const;
  const std::optional<Footprint>& footprint() const { return footprint_; }
  uint64_t epoch() const { return epoch_; }
  ChangeLog& changes() { return changes_; }

  // The version of a view, if a scan of exactly that view still holds.
  VersionRef known(const View& view);
  // Whether all of the view still has that version, whatever may have gone unchecked since.
  bool holds(const View& view, const Version& version) const;
  // Work that stands for a scan of a view that is not known(). Its one output is the view's version.
  WorkRef plan_input_scan(const View& view);
  // Gives an output a new version, and notes what lies beneath it.
  void write(Output& output);

  // Bytes of no known type that no scan describes, such as an upload.
  void arrive(Range range, Cause cause, const WorkSite& site, Rows rows = {});
  // arrive() for bytes that a copy has put in place already, and of which the host may have kept its own.
  void attribute(Range range, Cause cause, const WorkSite& site, Rows rows = {});
  // Some of these bytes now hold integers or literals. Unless something else explains a NaN there, they do.
  void note_deliberate(Range range, const WorkSite& site);
  // A cheap arrive() for a new block whose place of allocation does not matter, which is the common case.
  void allocate(Range range);
  // Bytes that hold no non-finite float: zeros or integers.
  void clear(Range range);
  void copy(Range source, uint64_t destination);
  void forget(Range range);
  // Something may have written anywhere: every view is scanned again when it is next read.
  void distrust(const WorkSite& culprit);
  // distrust() for a launch that went unchecked, with the words among its arguments that may be pointers.
  void suspect(const WorkSite& launch, std::vector<uint64_t> pointers = {});
  // Work that scans, as each likely type, the bytes that have arrived since the last call and still stand.
  std::vector<WorkRef> probe_arrivals();

  // Once the pieces have become many, joins neighbours that are known to be finite. So a buffer that is
  // filled row by row does not keep a version for each row.
  void coalesce(const std::function<bool(Range)>& is_one_buffer);

  // The host's copy of small uploads, which each write above brings up to date.
  void keep_bytes(uint64_t address, KnownBytes::Upload upload) {
    changes_.note({address, address + upload.bytes.size()});
    known_bytes_.keep(address, std::move(upload), epoch_);
  }
  Certainty read_bytes(uint64_t address, std::span<std::byte> into) const {
    return known_bytes_.read(address, into, epoch_);
  }
  KnownBytes& known_bytes() { return known_bytes_; }
  const KnownBytes& known_bytes() const { return known_bytes_; }

  std::vector<Piece> pieces(Range range) const;
  // The same, with the versions that stand in for those of replays left as they are.
  std::vector<Piece> placements(Range range) const;
  void place(const Piece& piece) { place(piece.range, {piece.version, piece.shift}); }
  // Whether unchecked work has run since the version was written.
  bool is_doubtful(const Version& version) const { return version.epoch != epoch_; }

 private:
  static constexpr size_t kFewPieces = 4096;

  struct Placement {
    VersionRef version;
    uint64_t shift = 0;
  };

  struct Suspect {
    uint64_t epoch = 0;
    ArrivalRef arrival;
    std::vector<uint64_t> pointers;
  };

  void place(Range range, Placement placement);
  void note_write(Range range);
  VersionRef new_version() const;
  void note_what_lies_beneath(Output& output);
  ArrivalRef arrival_in(const Piece& piece) const;
  ArrivalRef suspect_for(const Piece& piece) const;

  IntervalMap<Placement> pieces_;
  ChangeLog changes_;
  std::optional<Footprint> footprint_;
  KnownBytes known_bytes_;
  uint64_t epoch_ = 0;
  ArrivalRef unchecked_;          // the last work that may have written anywhere
  std::deque<Suspect> suspects_;  // the last few unchecked launches, oldest first
  std::deque<Range> unprobed_;
  VersionRef fresh_memory_;
  size_t coalesce_at_ = kFewPieces;
};

}  // namespace nanwatch
