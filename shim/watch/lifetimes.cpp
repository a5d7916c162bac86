#include "watch/lifetimes.h"

#include <thread>

#include "watch/operation.h"
#include "watch/results.h"
#include "watch/session.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Scan = PendingScans::Scan;

// A scan can be stuck behind a kernel that waits for this very thread, so each wait has an end.
constexpr auto kBlockingPatience = 10s;
constexpr auto kStreamOrderedPatience = 500ms;
// Longer than any scan that has passed its check for revocation needs to finish.
constexpr auto kRevocationDelay = 20ms;

Accessor owner_of(Call& call, CUstream stream) {
  if (!call.is_only_observed) {
    const std::optional<Queue> queue = stream ? queue_for(call.session, stream) : std::nullopt;
    return queue ? queue->context->reader() : current_reader(call.session);
  }
  const std::lock_guard lock(call.session.mutex);
  const auto known = call.session.contexts.find(call.observed_context);
  return {call.observed_context, known == call.session.contexts.end() ? -1 : known->second->device};
}

// Returns whether one of the scans may have started already.
bool revoke(Session& session, const PendingScans::Filter& filter) {
  const std::lock_guard lock(session.mutex);
  bool may_be_reading = false;
  for (const auto& [handle, context] : session.contexts) {
    if (context->pending) may_be_reading |= context->pending->revoke(filter);
  }
  return may_be_reading;
}

void retire(Call& call, const std::vector<Range>& ranges, CUstream stream = nullptr) {
  Session& session = call.session;
  std::vector<IntervalMap<Allocation>::Entry> retired;
  for (const Range& range : ranges) {
    std::unique_lock lock(session.mutex);
    std::ranges::move(session.allocations.remove(range), std::back_inserter(retired));
    lock.unlock();
    end_scans_of(call, range, stream);

    // Before the real call: once that returns, another thread can be given the same address.
    lock.lock();
    session.ledger.forget(range);
  }
  if (call.succeeds()) return;

  const std::lock_guard lock(session.mutex);
  for (const auto& [part, allocation] : retired) session.allocations.add(part, allocation);
}

}  // namespace

void end_scans_of(Call& call, Range range, CUstream stream) {
  Session& session = call.session;
  // A free that is being captured happens at each replay, after the scans of the work before it.
  if (stream && !call.is_only_observed && queue_for(session, stream).value_or(Queue{}).capture) return;

  // The program has ordered a stream-ordered free after its own work, and so after the scans of that work.
  const auto could_be_overtaken = [&](const Scan& scan) {
    const bool is_same_stream =
        scan.stream.handle == reinterpret_cast<uintptr_t>(stream) && stream != CU_STREAM_PER_THREAD;
    return scan.range.overlaps(range) && (!stream || (scan.is_speculative && !is_same_stream));
  };
  if (call.is_only_observed) {
    session.batch.abandon(session);
  } else {
    await_scans(session, could_be_overtaken, stream ? kStreamOrderedPatience : kBlockingPatience);
  }
  // Some scans are not awaited: those of a launch that another thread is still making, and those of a replay
  // whose results nobody wants.
  if (revoke(session, could_be_overtaken) && !call.is_only_observed)
    std::this_thread::sleep_for(kRevocationDelay);
  revoke(session, [&](const Scan& scan) { return scan.is_captured && scan.range.overlaps(range); });
}

void note_allocation(Call& call, Range range, Allocation::Kind kind, CUstream stream,
                     std::optional<int> device) {
  Session& session = call.session;
  Allocation allocation{kind, owner_of(call, stream)};
  if (device) allocation.owner.device = *device;
  const WorkSite site = site_of_call(call, allocation.owner.device);

  allocation.site = {site.stack, site.op};
  const std::lock_guard lock(session.mutex);
  session.allocations.add(range, allocation);
  session.ledger.arrive(range, allocation.is_written_unseen() ? Cause::input : Cause::uninitialised, site);
}

void watch_free(Call& call, uint64_t address, CUstream stream) {
  std::unique_lock lock(call.session.mutex);
  const auto* allocation = call.session.allocations.find(address);
  if (!allocation || allocation->range.begin != address) return;
  const Range range = allocation->range;
  lock.unlock();
  retire(call, {range}, stream);
}

void watch_unmap(Call& call, Range range) {
  retire(call, {range});
}

void watch_unload(Call& call, const void* module) {
  // Before the real call: once that returns, another thread can be given the same handle.
  call.session.kernels.unload(module);
  std::unique_lock lock(call.session.mutex);
  const std::vector<Range> variables = call.session.allocations.variables_of(module);
  lock.unlock();
  retire(call, variables);
}

void watch_context_end(Call& call, CUcontext handle, const std::function<bool()>& is_gone) {
  Session& session = call.session;
  if (!call.is_only_observed) {
    await_scans(session, [&](const Scan& scan) { return scan.stream.context == handle; }, kBlockingPatience);
    on_work_done(session);
  } else {
    session.batch.abandon(session);
  }
  if (!call.succeeds() || !is_gone()) return;

  const std::lock_guard lock(session.mutex);
  for (const Range& range : session.allocations.remove_owned_by(handle)) session.ledger.forget(range);
  session.timeline.note_context_finished(handle, session.timeline.now());
  const auto gone = session.contexts.extract(handle);
  if (!gone || !gone.mapped()->pending) return;
  gone.mapped()->can_scan = false;
  gone.mapped()->pending->give_up();
}

}  // namespace nanwatch
