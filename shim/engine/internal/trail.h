// The work of a step between the samples of --every. It is followed in the ledger, and neither scanned nor
// judged.
//
// Each point of escape looks back: gated scans of the outputs that still stand go behind its own. If those
// run, or it finds something, the trail is judged with whatever results there are. Not thread-safe.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/internal/scan_queue.h"
#include "engine/internal/steps.h"
#include "lineage/judge.h"
#include "memory/allocations.h"

namespace nanwatch {

class StepTrail {
 public:
  StepTrail(ScanQueue& queue, const Allocations& allocations, Ledger& ledger, Judge& judge,
            const Steps& steps)
      : queue_(queue), allocations_(allocations), ledger_(ledger), judge_(judge), steps_(steps) {}

  // Gives an input its version, with no scan.
  void resolve(const StreamRef& stream, Input& input, const WorkSite& reader);
  // Takes work whose inputs and outputs have their versions.
  void add(const StreamRef& stream, const WorkRef& work);

  // Opens the scans of the lasting state that has been written on this stream, and the gated ones.
  void look_back(const StreamRef& stream, ScanList& scans);
  // Has a scan of what may be unsampled wait for the last look back.
  void explain(Work& scan) const;
  // Has other work wait for it. Returns what to tell of a sighting, or null.
  std::shared_ptr<DeferredWork> await_last_look(Work& work) const;
  // What comes next belongs to another. Its state must have been looked at.
  void end();

  bool is_empty() const { return !log_; }
  // Where lasting state has been written that is yet to be scanned.
  const std::optional<StreamRef>& stream_of_state() const { return stream_of_state_; }
  // The stream of the latest work, if that wrote this version.
  std::optional<StreamRef> stream_if_latest(const Version& version) const;

 private:
  struct Log;
  class LookBack;
  struct Written {
    const Work* work = nullptr;  // which the log keeps
    int output_number = 0;
    Timeline::Stream stream;
    bool is_unscanned_state = false;
  };

  void note_dependency(const VersionRef& version);

  ScanQueue& queue_;
  const Allocations& allocations_;
  Ledger& ledger_;
  Judge& judge_;
  const Steps& steps_;
  std::shared_ptr<Log> log_;
  uint64_t number_ = 1;
  ArrivalRef arrival_;
  std::vector<Written> standing_;  // at the last look back, or since
  size_t looked_at_ = 0;           // of those
  size_t allowance_ = 0;           // of gated scans, which keeps their cost in proportion to the work
  std::vector<Input> unsettled_;   // what the work since the last look back depends on
  std::optional<StreamRef> stream_of_state_;
  std::optional<StreamRef> latest_stream_;
  std::shared_ptr<DeferredWork> last_look_;
  VersionRef last_results_;  // settled when that has its results
};

}  // namespace nanwatch
