#include "engine/engine.h"

#include "engine/failed_allocations.h"
#include "engine/graphs.h"
#include "engine/internal/capture.h"
#include "engine/internal/keeper.h"
#include "engine/internal/tracker.h"
#include "engine/launches.h"
#include "engine/memory.h"
#include "engine/results.h"
#include "engine/sites.h"
#include "engine/stalls.h"
#include "engine/transfers.h"
#include "engine/waits.h"

namespace nanwatch {

// Each part uses only those above it.
struct Engine::Parts {
  Parts(const Config& config, Adapters adapters, ProcessControl& process, ScannerFactory make_scanner)
      : tracker(config),
        keeper(tracker),
        selection(config),
        sites(tracker, selection, adapters),
        streams(tracker, process, std::move(make_scanner)),
        results(tracker, keeper, selection, adapters),
        failed_calls(tracker, sites, results.failure_log(), process),
        failed_allocations(tracker, failed_calls, results.failure_log(), adapters, process),
        stalls(tracker, results.failure_log()),
        waits(tracker, results, failed_calls, process),
        launches(tracker, waits, process, adapters),
        memory(tracker, streams, waits),
        transfers(tracker),
        graphs(tracker, keeper, launches),
        for_scopes{tracker, keeper, selection, streams, launches, waits, process} {}

  Tracker tracker;
  Keeper keeper;
  Selection selection;
  Sites sites;
  Streams streams;
  Results results;
  FailedCalls failed_calls;
  FailedAllocations failed_allocations;
  StallWatch stalls;
  Waits waits;
  Launches launches;
  Memory memory;
  Transfers transfers;
  Graphs graphs;
  WorkScope::Parts for_scopes;
};

Engine::Engine(Config config, Adapters adapters, ProcessControl& process, ScannerFactory make_scanner)
    : config_(std::move(config)),
      parts_(std::make_unique<Parts>(config_, adapters, process, std::move(make_scanner))) {}

Engine::~Engine() {
  // Threads keep their last context, and look it up afresh only once it can scan no more.
  const auto tables = parts_->tracker.lock();
  for (const auto& [handle, context] : tables->contexts) context->stop_scanning();
}

Adapters Engine::adapters() const {
  return parts_->sites.adapters();
}

void Engine::set_driver(const Driver& driver) {
  parts_->tracker.set_driver(driver);
}

bool Engine::has_driver() const {
  return parts_->tracker.has_driver();
}

const Driver& Engine::driver() const {
  return parts_->tracker.driver();
}

WorkScope Engine::begin(StreamRef stream, const WorkSite& site) {
  return {parts_->for_scopes, std::move(stream), site};
}

void Engine::observe(const StreamRef& stream, Observation observation) {
  WorkScope scope = begin(stream, observation.site);
  Work& work = scope.work();
  work.kind = observation.kind;
  work.inputs = std::move(observation.inputs);
  work.traits = observation.traits;
  work.parameter_address = observation.parameter_address;
  if (observation.allows_batching) scope.allow_batching();
  if (observation.omits_placeholders) scope.omit_placeholders();
  scope.start();
  scope.end();
}

void Engine::observe_loss_at(uint64_t address, const WorkSite& site) {
  std::optional<StreamRef> stream;
  Input loss;
  {
    const auto tables = parts_->tracker.lock();
    const std::vector<Piece> written = tables->ledger.pieces({address, address + 1});
    if (written.empty() || !written.front().version->view || tables->graphs.open_recording()) return;
    const VersionRef& version = written.front().version;
    loss.view = *version->view;
    if (!version->is_unsampled) {
      const auto work = std::make_shared<Work>(Work{Work::Kind::loss, site});
      work->inputs.emplace_back(loss).version = version;
      tables->judge.submit(work);
      return tables->judge.run();
    }
    stream = tables->trail.stream_if_latest(*version);
  }
  if (stream) observe(*stream, {Work::Kind::loss, site, {loss}});
}

std::optional<uint64_t> Engine::inspect(const StreamRef& stream, const WorkSite& site, const Input& input) {
  WorkScope scope(parts_->for_scopes, stream, site);
  Work& work = scope.work();
  work.kind = Work::Kind::inspection;
  work.inputs.emplace_back(input).is_distrusted = true;
  scope.start();
  scope.end();
  if (!stream.is_cpu()) parts_->waits.wait_for(stream);

  const auto tables = parts_->tracker.lock();
  if (work.inputs.empty() || !work.inputs.front().version->stats) return std::nullopt;
  const Stats& stats = *work.inputs.front().version->stats;
  return stats.num_nan + stats.num_inf();
}

void Engine::flush_batch(const StreamRef* batched_on) {
  Tracker& tracker = parts_->tracker;
  if (!batched_on || tracker.batch().is_due_before(batched_on->context().get(), batched_on->handle()))
    tracker.flush_batch();
}

void Engine::finish_capture(const StreamRef& stream) {
  flush_batch();
  if (!stream.is_capturing() || !stream.can_scan() || !parts_->tracker.steps().has_samples()) return;
  Observation results{Work::Kind::results, sites().here(stream.device())};
  {
    const auto tables = parts_->tracker.lock();
    if (!stream.capture()->head) return;
    results.inputs = results_of(*stream.capture());
  }
  results.site.op = "the end of a CUDA graph";
  observe(stream, std::move(results));
}

void Engine::await_results(std::chrono::milliseconds patience) {
  parts_->tracker.flush_batch();
  parts_->results.await_scans(patience, parts_->waits.now());
}

uint64_t Engine::step() const {
  return parts_->tracker.steps().current();
}

void Engine::end_step() {
  parts_->launches.end_step();
}

void Engine::note_backward_pass() {
  parts_->tracker.note_backward_pass();
}

void Engine::pause() {
  parts_->tracker.lock()->steps.pause();
}

void Engine::resume() {
  const auto tables = parts_->tracker.lock();
  tables->steps.resume(tables->ledger);
}

bool Engine::is_checking() const {
  return parts_->tracker.steps().is_checking();
}

bool Engine::is_checking_all() const {
  return parts_->tracker.steps().is_checking_all();
}

bool Engine::has_open_captures() const {
  return parts_->tracker.has_open_captures();
}

bool Engine::only_counts_launches() const {
  return !is_checking() && has_driver() && !has_open_captures() && config_.step_marker.empty() &&
         parts_->tracker.batch().is_empty() && !parts_->tracker.has_unscanned_state();
}

Sites& Engine::sites() {
  return parts_->sites;
}

Selection& Engine::selection() {
  return parts_->selection;
}

Streams& Engine::streams() {
  return parts_->streams;
}

Memory& Engine::memory() {
  return parts_->memory;
}

Transfers& Engine::transfers() {
  return parts_->transfers;
}

Launches& Engine::launches() {
  return parts_->launches;
}

Graphs& Engine::graphs() {
  return parts_->graphs;
}

Waits& Engine::waits() {
  return parts_->waits;
}

Results& Engine::results() {
  return parts_->results;
}

FailedCalls& Engine::failed_calls() {
  return parts_->failed_calls;
}

FailedAllocations& Engine::failed_allocations() {
  return parts_->failed_allocations;
}

StallWatch& Engine::stalls() {
  return parts_->stalls;
}

void Engine::hold_locks_across_forks() {
  // Innermost first.
  Scope::hold_across_forks();
  parts_->tracker.hold_across_forks();
  parts_->selection.hold_across_forks();
  parts_->results.hold_across_forks();
}

}  // namespace nanwatch
