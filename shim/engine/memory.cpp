#include "engine/memory.h"

#include <thread>

#include "engine/internal/tracker.h"
#include "engine/streams.h"
#include "engine/waits.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Scan = PendingScans::Scan;

// A scan can be stuck behind a kernel that waits for this very thread, so each wait has an end.
constexpr auto kBlockingPatience = 10s;
constexpr auto kStreamOrderedPatience = 500ms;
// Longer than any scan that has passed its check for revocation needs to finish.
constexpr auto kRevocationDelay = 20ms;

// Returns whether one of the scans may have started already.
bool revoke(Tracker& tracker, const PendingScans::Filter& filter) {
  bool may_be_reading = false;
  tracker.lock()->for_each_pending([&](PendingScans& pending) { may_be_reading |= pending.revoke(filter); });
  return may_be_reading;
}

// A capsule's copies reach further than the kernel itself may.
void await_copies_in_graph(Tracker& tracker, Range range) {
  const auto overlaps_it = [&](Range copied) { return copied.overlaps(range); };
  const auto deadline = std::chrono::steady_clock::now() + kBlockingPatience;
  while (std::ranges::any_of(tracker.lock()->copied_in_graph, overlaps_it) &&
         std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

void Memory::add(Range range, Allocation allocation, const WorkSite& site) {
  allocation.site = {site.stack, site.op};
  const auto tables = tracker_.lock();
  tables->allocations.add(range, allocation);
  tables->ledger.arrive(range, allocation.is_written_unseen() ? Cause::input : Cause::uninitialised, site);
}

void Memory::add_variable(Range range, Allocation allocation, const WorkSite& site) {
  allocation.site = {site.stack, site.op};
  const auto tables = tracker_.lock();
  if (tables->allocations.find(range.begin)) return;
  tables->allocations.add(range, allocation);
  tables->ledger.arrive(range, allocation.is_written_unseen() ? Cause::input : Cause::constant, site);
}

std::optional<Memory::Entry> Memory::find(uint64_t address) const {
  const auto tables = tracker_.lock();
  const Entry* const entry = tables->allocations.find(address);
  return entry ? std::optional(*entry) : std::nullopt;
}

std::vector<Range> Memory::variables_of(const void* module) const {
  return tracker_.lock()->allocations.variables_of(module);
}

bool Memory::is_readable(Range range, const StreamRef& stream) const {
  return tracker_.lock()->allocations.is_readable(range, stream.accessor());
}

void Memory::set_access(Range range, int device, bool is_readable, bool has_multicast) {
  tracker_.lock()->allocations.set_access(range, device, is_readable, has_multicast);
}

std::vector<Memory::Entry> Memory::retire(Range range, CUstream stream) {
  // First, so that no new scan of it can be opened.
  std::vector<Entry> retired = tracker_.lock()->allocations.remove(range);
  end_scans_of(range, stream);
  tracker_.lock()->ledger.forget(range);
  return retired;
}

void Memory::restore(const std::vector<Entry>& retired) {
  const auto tables = tracker_.lock();
  for (const auto& [range, allocation] : retired) tables->allocations.add(range, allocation);
}

void Memory::end_scans_of(Range range, CUstream stream) {
  // A free that is being captured happens at each replay, after the scans of the work before it.
  if (stream && streams_.find(stream).is_capturing()) return;
  // The program has ordered a stream-ordered free after its own work, and so after the scans of that work.
  const auto could_be_overtaken = [&](const Scan& scan) {
    const bool is_same_stream =
        scan.stream.handle == reinterpret_cast<uintptr_t>(stream) && stream != CU_STREAM_PER_THREAD;
    return scan.range.overlaps(range) && (!stream || (scan.is_speculative && !is_same_stream));
  };
  tracker_.await_scans(could_be_overtaken, stream ? kStreamOrderedPatience : kBlockingPatience);
  if (tracker_.config().explain) await_copies_in_graph(tracker_, range);
  // Some scans are not awaited: those of a launch that another thread is still making, and those of a replay
  // whose results nobody wants. In a CUPTI callback the memory has gone already, so a delay would not help.
  if (revoke(tracker_, could_be_overtaken) && !NoCudaCalls::is_active())
    std::this_thread::sleep_for(kRevocationDelay);
  revoke(tracker_, [&](const Scan& scan) { return scan.is_captured && scan.range.overlaps(range); });
}

void Memory::end_scans_in(CUcontext context) {
  tracker_.await_scans([&](const Scan& scan) { return scan.stream.context == context; }, kBlockingPatience);
  waits_.on_work_done();
}

void Memory::forget_context(CUcontext context) {
  const auto tables = tracker_.lock();
  for (const Range& range : tables->allocations.remove_owned_by(context)) tables->ledger.forget(range);
  tables->timeline.note_context_finished(context, tables->timeline.now());
  if (const auto gone = tables->contexts.extract(context)) gone.mapped()->stop_scanning();
}

void Memory::add_block(Range range, AllocSite asker, const std::optional<WorkSite>& explicit_site) {
  const auto tables = tracker_.lock();
  tables->batch.note_coming_write(range);
  tables->allocations.add_block(range, asker);
  tables->graphs.note_new_block(range);
  if (explicit_site) {
    tables->ledger.arrive(range, Cause::uninitialised, *explicit_site);
  } else {
    tables->ledger.allocate(range);
  }
}

void Memory::remove_block(Range range) {
  const auto tables = tracker_.lock();
  tables->allocations.remove_block(range);
  tables->ledger.forget(range);
}

void Memory::remove_host_block(Range range) {
  tracker_.lock()->host_ledger.forget(range);
}

void Memory::add_parameter(Range range) {
  tracker_.lock()->allocations.add_parameter(range);
}

bool Memory::is_parameter(uint64_t address) const {
  return tracker_.lock()->allocations.is_parameter(address);
}

void Memory::revoke_all_scans() {
  revoke(tracker_, [](const Scan&) { return true; });
}

}  // namespace nanwatch
