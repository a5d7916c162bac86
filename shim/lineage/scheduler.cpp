#include "lineage/scheduler.h"

#include <utility>

namespace nanwatch {

void Scheduler::submit(const WorkRef& work) {
  work->sequence = ++submitted_;
  work->blockers = work->outputs.size() + 1;
  for (const Input& input : work->inputs) wait_for(work, *input.version);
  for (const Output& output : work->outputs) {
    for (const Piece& piece : output.beneath) {
      wait_for(work, *piece.version);
      for (const VersionRef& probe : piece.version->probes) wait_for(work, *probe);
    }
  }
  unblock(work);
}

void Scheduler::deliver(const WorkRef& work, int output_number, const std::optional<Stats>& stats) {
  Version& version = *work->outputs[output_number].version;
  version.stats = stats;
  ++delivered_;
  if (!stats) {
    // No epoch is 0, so its next reader scans it again.
    version.epoch = 0;
    if (work->kind != Work::Kind::input_scan)
      version.arrival = std::make_shared<Arrival>(Arrival{Cause::unknown, work->site});
  }
  unblock(work);
}

WorkRef Scheduler::take_ready() {
  if (ready_.empty()) return nullptr;
  WorkRef work = ready_.top();
  ready_.pop();
  return work;
}

void Scheduler::settle(const Work& work) {
  for (const Output& output : work.outputs) {
    output.version->settled = true;
    for (const WorkRef& waiting : std::exchange(output.version->waiting, {})) unblock(waiting);
  }
}

void Scheduler::wait_for(const WorkRef& work, Version& version) {
  if (version.settled) return;
  version.waiting.push_back(work);
  ++work->blockers;
}

void Scheduler::unblock(const WorkRef& work) {
  if (--work->blockers == 0) ready_.push(work);
}

}  // namespace nanwatch
