// The one interface that adapters talk to: begin work, observe a value, note memory, end a step.
// Thread-safe, with no lock for its callers to take. Each part has a header of its own.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include "config/config.h"
#include "engine/adapter.h"
#include "engine/streams.h"
#include "engine/work_scope.h"

namespace nanwatch {

class FailedAllocations;
class FailedCalls;
class Graphs;
class Memory;
class Results;
class Sites;
class StallWatch;
class Transfers;

// A use of values that writes nothing, and that an escape rule looks at.
struct Observation {
  Work::Kind kind = Work::Kind::download;  // or loss, decision, state or gradient
  WorkSite site;
  std::vector<Input> inputs;
  Traits traits;
  // As in WorkScope.
  bool allows_batching = false;
  bool omits_placeholders = false;
  uint64_t parameter_address = 0;  // as in Work
};

class Engine {
 public:
  Engine(Config config, Adapters adapters, ProcessControl& process,
         ScannerFactory make_scanner = Scanner::create);
  ~Engine();

  const Config& config() const { return config_; }
  Adapters adapters() const;

  // The driver must outlive the engine. Until one is set, each of our own CUDA calls fails.
  void set_driver(const Driver& driver);
  bool has_driver() const;
  const Driver& driver() const;

  // Work.

  // The stream must be one that can_scan().
  WorkScope begin(StreamRef stream, const WorkSite& site);

  void observe(const StreamRef& stream, Observation observation);
  // Judges as the loss what was last written at an address on a GPU, if that is known. It makes no scan,
  // unless the latest work wrote it between the samples of --every.
  void observe_loss_at(uint64_t address, const WorkSite& site);
  // Scans a tensor for the user, and waits. Returns its NaNs and Infs, or nothing if it could not be scanned.
  std::optional<uint64_t> inspect(const StreamRef& stream, const WorkSite& site, const Input& input);

  // Launches the scans that wait in the batch, before a call that could overtake them. Work that is batched
  // itself gives its stream, and lets them wait unless they are due. Only Call::forward() needs this.
  void flush_batch(const StreamRef* batched_on = nullptr);

  // Call just before the program ends a capture, with the stream that it does so on.
  void finish_capture(const StreamRef& stream);

  // Waits for the scans of the work so far, for as long as results keep coming.
  void await_results(std::chrono::milliseconds patience);

  // Steps.

  uint64_t step() const;
  void end_step();
  void note_backward_pass();
  void pause();
  void resume();
  // Whether work is inside the step window, and not paused.
  bool is_checking() const;
  // And in a step that --every does not leave to the escape points.
  bool is_checking_all() const;
  // Whether some stream may be capturing. Scans are always captured, since a graph may be replayed later.
  bool has_open_captures() const;
  // Whether a launch needs nothing but Launches::count_passed().
  bool only_counts_launches() const;

  // Its parts.

  Sites& sites();
  Selection& selection();
  Streams& streams();
  Memory& memory();
  Transfers& transfers();
  Launches& launches();
  Graphs& graphs();
  Waits& waits();
  Results& results();
  FailedCalls& failed_calls();
  FailedAllocations& failed_allocations();
  StallWatch& stalls();

  // So that a forked child finds every lock free. Call it once, for an engine that is never destroyed.
  void hold_locks_across_forks();

 private:
  struct Parts;

  const Config config_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace nanwatch
