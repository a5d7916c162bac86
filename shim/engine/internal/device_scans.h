// The scans of one piece of work on a GPU, all on the program's own stream: before it, of those inputs whose
// versions are not known; after it, of its outputs.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/internal/regions.h"
#include "engine/internal/tracker.h"

namespace nanwatch {

class DeviceScans {
 public:
  // One that is ready for use. They are recycled, since a launch would otherwise allocate all these lists.
  static std::unique_ptr<DeviceScans> take();
  static void recycle(std::unique_ptr<DeviceScans> scans);

  // A record for the work. It reuses one that has been judged if it can, with the capacity of its lists.
  WorkRef blank_work();
  // The launches that were noted for that one, if nothing else holds them. Otherwise null.
  std::shared_ptr<KeptWork>& spent_launches() { return spent_launches_; }

  // The work overwrites nothing but fresh blocks and what it declares, so its scans can wait for a batch.
  void allow_batching() { is_batched_ = declares_writes_ = true; }
  void note_overwrite(Range range) { overwritten_.push_back(range); }
  bool is_batched() const { return is_batched_ || is_unsampled_; }
  bool is_unsampled() const { return is_unsampled_; }
  // The scans that are waiting in the batch now must run before this work does.
  void follow_earlier_scans() { follows_earlier_scans_ = true; }
  void omit_placeholders() { has_placeholders_ = false; }
  const KernelRegions& regions() const { return regions_; }
  void set_regions(KernelRegions regions) { regions_ = std::move(regions); }

  void scan_inputs(Tracker& tracker, const StreamRef& stream, Work& work);
  // Submits the work. Its launches count as checked only if it has no gap, and every output can be scanned.
  // Returns whether every one can.
  bool scan_outputs(Tracker& tracker, const StreamRef& stream, const WorkRef& work, bool has_gap);
  // For work whose inputs were scanned, and whose outputs never will be.
  void discard(Tracker& tracker, const StreamRef& stream);

 private:
  std::optional<Ticket> resolve(Tables& tables, const StreamRef& stream, Input& input, const Work& reader);
  void follow_inputs(Tracker& tracker, const StreamRef& stream, Work& work);
  void follow_outputs(Tracker& tracker, const StreamRef& stream, const WorkRef& work, bool has_gap);
  void note_other_writes(Tables& tables, const StreamRef& stream, const WorkSite& site) const;
  bool may_batch(const Tracker& tracker, const StreamRef& stream) const;
  std::optional<Ticket> resolve_in_capture(Tables& tables, const StreamRef& stream, Input& input,
                                           const Work& reader, bool is_trusted);
  bool is_left_standing(const Input& input, const Work& reader) const;
  void open_outputs(Tables& tables, const StreamRef& stream, Work& work, bool has_gap);
  void rescan_thinned_inputs(Tables& tables, const StreamRef& stream, Work& work);
  void defer(Tables& tables, const StreamRef& stream);
  void take_snapshot(Tracker& tracker, const StreamRef& stream);
  void launch(Tracker& tracker, const StreamRef& stream, ScanList& scans,
              const Snapshot* snapshot = nullptr) const;
  void record(const StreamRef& stream, const Work& work) const;

  bool is_batched_ = false;
  bool is_unsampled_ = false;
  bool is_at_escape_ = false;  // in a capture, under --every
  bool declares_writes_ = false;
  bool follows_earlier_scans_ = false;
  bool has_placeholders_ = true;
  std::vector<Range> overwritten_;
  KernelRegions regions_;
  OptionalTickets input_tickets_;
  OptionalTickets output_tickets_;
  ScanList plain_;     // opened, and not yet launched or deferred
  ScanList compared_;  // of the outputs that are found by comparison
  std::shared_ptr<const Snapshot> snapshot_;
  WorkRef spent_;  // for the next blank_work()
  std::shared_ptr<KeptWork> spent_launches_;
};

}  // namespace nanwatch
