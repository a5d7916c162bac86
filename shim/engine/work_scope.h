// Checks one piece of work, whether that is an operator, a library call or a bare kernel, on a GPU or the
// CPU.
//
//   WorkScope scope = engine.begin(stream, site);
//   scope.work().inputs = ...;   scope.start();   // before the work is enqueued
//   scope.note_launch(stream, kernel);            // after each of its kernels
//   scope.work().outputs = ...;  scope.end();     // after all of it
//
// Outputs that are found by comparison must be there before start(). A scope that is never ended, because its
// launch failed, is forgotten.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/gaps.h"
#include "engine/launch_record.h"
#include "engine/process_control.h"
#include "engine/selection.h"
#include "engine/stream_ref.h"
#include "lineage/work.h"
#include "outputs/kernel_model.h"

namespace nanwatch {

class DeviceScans;
class Keeper;
class Launches;
class Streams;
class Tracker;
class Waits;
struct WorkDescription;

class WorkScope {
 public:
  // The parts of the engine that a scope uses.
  struct Parts {
    Tracker& tracker;
    Keeper& keeper;
    Selection& selection;
    Streams& streams;
    Launches& launches;
    Waits& waits;
    ProcessControl& process;
  };

  // Use Engine::begin().
  WorkScope(const Parts& parts, StreamRef stream, const WorkSite& site);
  WorkScope(WorkScope&& other) noexcept;
  WorkScope& operator=(WorkScope&&) = delete;
  ~WorkScope();

  Work& work() const { return *work_; }
  const StreamRef& stream() const { return stream_; }

  // Describing the work.

  // Takes the inputs and outputs of a bare kernel from what its model says about this launch.
  void describe_kernel(std::span<const Access> accesses, KernelModel::Evidence evidence);
  // Some of what the work writes cannot be scanned, and could be anywhere. Its launches count as unchecked.
  // `why` must be interned or a literal.
  void note_gap(std::string_view why);
  // A gap that lies wholly within what note_untyped_write() is told of.
  void note_confined_gap(std::string_view why);
  bool has_gap() const { return !gap_.empty(); }
  // The words among a launch's arguments, for Launches::note_unchecked().
  void note_pointers(std::vector<uint64_t> pointers) { pointers_ = std::move(pointers); }
  // The work writes bytes of no known type. They are scanned when something reads them as floats, and a NaN
  // among them is then put down to this work, with that cause.
  void note_untyped_write(Range range, Cause cause) { untyped_writes_.emplace_back(range, cause); }
  // Whether some of this memory is known to have been floats.
  bool held_floats(Range range) const;

  // All that it has been told so far, and the way to tell that to another scope. These are for work on a GPU.
  WorkDescription description() const;
  void describe_as(const WorkDescription& description);
  // A node has been captured for it. Returns what will describe the work, once that has ended.
  std::shared_ptr<const WorkDescription> note_node();

  // How it is scanned on a GPU. These come before start(), and do nothing on the CPU.

  // It overwrites nothing but fresh blocks and what note_overwrite() is told of, so its scans can wait for a
  // batch.
  void allow_batching();
  void note_overwrite(Range range);
  // It may fault, after which no scan runs, or overwrite what it does not declare.
  void follow_earlier_scans();
  // The program never calls cuGraphExecUpdate, so a capture needs no nodes that only keep a graph's shape.
  // Its scans can then be batched there too, and those of what the graph only reads are left out of it.
  void omit_placeholders();

  // Its life.

  void start();
  // Before each launch, copy or memset.
  void note_use_of(const StreamRef& stream);
  // For a LaunchRecord. It allocates nothing, once warm.
  std::vector<std::byte> copy_of(std::span<const std::byte> arguments);
  // Before a launch that may have to be replayed. Under --explain, this waits and copies.
  void keep_launch(const StreamRef& stream, LaunchRecord launch, KnownAccesses accesses = {});
  // Whether what it enqueues may go ahead of the scans that wait in the batch.
  bool is_batched() const;
  void note_launch(const StreamRef& stream, std::string_view kernel);
  // While it runs: it has overwritten this memory with a half-made result, which is not to be judged.
  void note_intermediate(Range range);
  // If there is a finding on the CPU or under --sync, this is where the program stops.
  void end();

  // A framework's operator may use several streams. It is scanned on the one where its results are ready, and
  // counts as unchecked if that is not known.
  bool has_used_other_streams() const { return has_used_other_streams_; }
  void end_on(std::optional<CUstream> result_stream);
  // Ends it with no scan. Its launches count as unchecked.
  void abandon(std::string_view why);

 private:
  void conclude();
  void keep_description();
  void end_on_cpu();
  void end_on_gpu();

  const Parts& parts_;
  StreamRef stream_;
  std::unique_ptr<DeviceScans> scans_;  // null on the CPU
  WorkRef work_;
  std::shared_ptr<WorkDescription> description_;  // null unless it has nodes in a capture
  Selection::Match match_;
  std::string_view gap_;
  std::vector<uint64_t> pointers_;
  std::vector<std::pair<Range, Cause>> untyped_writes_;
  bool may_write_anywhere_ = false;
  bool has_used_other_streams_ = false;
  bool has_used_other_contexts_ = false;
};

}  // namespace nanwatch
