#include "engine/work_scope.h"

#include <algorithm>

#include "engine/internal/device_scans.h"
#include "engine/internal/host_scans.h"
#include "engine/internal/input_copies.h"
#include "engine/internal/keeper.h"
#include "engine/launches.h"
#include "engine/streams.h"
#include "engine/thread_activity.h"
#include "engine/waits.h"
#include "engine/work_description.h"

namespace nanwatch {
namespace {

// Work that only stands for a use of a value has no name of its own for --check and --skip to match.
bool is_selectable(const Work& work) {
  return work.kind != Work::Kind::loss && work.kind != Work::Kind::decision &&
         work.kind != Work::Kind::state && work.kind != Work::Kind::gradient &&
         work.kind != Work::Kind::inspection && work.kind != Work::Kind::results;
}

// A collective waits for its peers, whose part this thread may have yet to enqueue.
bool may_wait_for(const Work& work) {
  return work.kind != Work::Kind::receive;
}

}  // namespace

WorkScope::WorkScope(const Parts& parts, StreamRef stream, const WorkSite& site)
    : parts_(parts),
      stream_(std::move(stream)),
      scans_(stream_.is_cpu() ? nullptr : DeviceScans::take()),
      work_(scans_ ? scans_->blank_work() : std::make_shared<Work>()) {
  work_->site = site;
}

WorkScope::WorkScope(WorkScope&& other) noexcept = default;

WorkScope::~WorkScope() {
  if (!scans_) return;
  try {
    if (work_->kept) Keeper::abandon(*work_);
    scans_->discard(parts_.tracker, stream_);
    DeviceScans::recycle(std::move(scans_));
  } catch (const std::exception& error) {
    parts_.process.switch_off(error.what());
  }
}

void WorkScope::describe_kernel(std::span<const Access> accesses, KernelModel::Evidence evidence) {
  const auto tables = parts_.tracker.lock();
  KernelRegions regions = describe_accesses(tables->allocations, tables->ledger_of(stream_),
                                            stream_.accessor(), accesses, evidence, *work_);
  if (!regions.gap.empty()) note_gap(regions.gap);
  scans_->set_regions(std::move(regions));
}

void WorkScope::note_gap(std::string_view why) {
  gap_ = why;
  may_write_anywhere_ = true;
}

void WorkScope::note_confined_gap(std::string_view why) {
  if (gap_.empty()) gap_ = why;
}

bool WorkScope::held_floats(Range range) const {
  const auto tables = parts_.tracker.lock();
  return std::ranges::any_of(tables->ledger_of(stream_).pieces(range), [&](const Piece& piece) {
    return piece.version->is_type_certain &&
           !(stream_.capture() && stream_.capture()->is_former_tenant(piece));
  });
}

WorkDescription WorkScope::description() const {
  WorkDescription description{.work = *work_,
                              .regions = std::make_shared<KernelRegions>(scans_->regions()),
                              .gap = gap_,
                              .may_write_anywhere = may_write_anywhere_,
                              .pointers = pointers_,
                              .untyped_writes = untyped_writes_,
                              .nodes = description_ ? description_->nodes : 0,
                              .is_whole = !has_used_other_streams_};
  description.work.launches = 0;
  description.work.kept = nullptr;
  for (Input& input : description.work.inputs) input.version = nullptr;
  return description;
}

void WorkScope::describe_as(const WorkDescription& description) {
  *work_ = description.work;
  scans_->set_regions(*description.regions);
  gap_ = description.gap;
  may_write_anywhere_ = description.may_write_anywhere;
  pointers_ = description.pointers;
  untyped_writes_ = description.untyped_writes;
}

std::shared_ptr<const WorkDescription> WorkScope::note_node() {
  if (!description_) description_ = std::make_shared<WorkDescription>();
  ++description_->nodes;
  return description_;
}

void WorkScope::allow_batching() {
  if (scans_) scans_->allow_batching();
}

void WorkScope::note_overwrite(Range range) {
  if (scans_) scans_->note_overwrite(range);
}

void WorkScope::follow_earlier_scans() {
  if (scans_) scans_->follow_earlier_scans();
}

void WorkScope::omit_placeholders() {
  if (scans_) scans_->omit_placeholders();
}

void WorkScope::start() {
  Tracker& tracker = parts_.tracker;
  const bool is_sampled = !tracker.steps().is_between_samples() || stream_.is_capturing();
  if (!tracker.config().save_inputs.empty() && is_sampled) copy_overwritten_inputs(tracker, stream_, *work_);
  if (stream_.is_cpu()) return scan_host_inputs(tracker, *work_);
  if (may_write_anywhere_) tracker.probe_arrivals(stream_);
  scans_->scan_inputs(tracker, stream_, *work_);
}

void WorkScope::note_use_of(const StreamRef& stream) {
  has_used_other_streams_ |= stream.handle() != stream_.handle();
  has_used_other_contexts_ |= stream.context() != stream_.context();
}

std::vector<std::byte> WorkScope::copy_of(std::span<const std::byte> arguments) {
  const std::shared_ptr<KeptWork>& spent = scans_->spent_launches();
  std::vector<std::byte> copy;
  if (spent) copy = std::move(spent->launches.front().record.arguments);
  copy.assign(arguments.begin(), arguments.end());
  return copy;
}

void WorkScope::keep_launch(const StreamRef& stream, LaunchRecord launch, KnownAccesses accesses) {
  if (work_->kind != Work::Kind::compute || stream.context() != stream_.context() || scans_->is_unsampled())
    return;
  if (!parts_.tracker.config().explain)
    return Keeper::note(stream, *work_, std::move(launch), std::move(scans_->spent_launches()));
  WorkSite site = work_->site;
  site.kernel = launch.kernel;
  if (work_->kept || !parts_.selection.match(site).is_left_out())
    parts_.keeper.keep(stream, *work_, std::move(launch), accesses);
}

bool WorkScope::is_batched() const {
  return scans_ && scans_->is_batched();
}

void WorkScope::note_launch(const StreamRef& stream, std::string_view kernel) {
  work_->site.kernel = kernel;
  ++work_->launches;
  work_->site.launch = parts_.launches.count(stream, work_->site, may_wait_for(*work_));
  match_.merge(parts_.selection.match(work_->site));
}

void WorkScope::note_intermediate(Range range) {
  parts_.tracker.lock()->change_ledger(
      stream_, [range, site = work_->site](Ledger& ledger) { ledger.arrive(range, Cause::unknown, site); });
}

void WorkScope::end() {
  if (stream_.is_capturing()) keep_description();
  conclude();
  stream_.is_cpu() ? end_on_cpu() : end_on_gpu();
  if (match_.ends_step) parts_.launches.end_step();
}

void WorkScope::end_on(std::optional<CUstream> result_stream) {
  // A capture that ended inside the operator has no room for its scan, and a scan outside would run too soon.
  const bool can_scan_there =
      result_stream && !has_used_other_contexts_ && stream_.can_scan() &&
      (!stream_.is_capturing() || parts_.streams.find(*result_stream).capture() == stream_.capture());
  if (!can_scan_there) return abandon("its work ended on another stream");
  if (*result_stream != stream_.handle()) stream_ = {stream_.context(), *result_stream, stream_.capture()};
  end();
}

void WorkScope::abandon(std::string_view why) {
  conclude();
  parts_.launches.note_unchecked({}, work_->site, why, work_->launches);
  if (match_.ends_step) parts_.launches.end_step();
}

// What end() and abandon() share: now that all of its names are known, --check and --skip can be applied.
void WorkScope::conclude() {
  WorkSite& site = work_->site;
  if (work_->launches == 0 && is_selectable(*work_)) {
    match_ = parts_.selection.match(site);
    // Several pieces of one call may name the same kernel, and only the one that launched it ends a step.
    match_.ends_step = false;
  }
  site.left_out = is_selectable(*work_) && match_.is_left_out();
  // Work with no kernel has made only copies and memsets, whose bytes have been followed one by one.
  const auto write = work_->launches == 0 ? &Ledger::attribute : &Ledger::arrive;
  for (const auto& [range, cause] : untyped_writes_) {
    parts_.tracker.lock()->change_ledger(stream_,
                                         [write, range = range, cause = cause, site](Ledger& ledger) {
                                           (ledger.*write)(range, cause, site, {});
                                         });
  }
}

void WorkScope::keep_description() {
  if (description_) *description_ = description();
  const auto tables = parts_.tracker.lock();
  std::weak_ptr<WorkDescription>& last = stream_.capture()->last_described;
  if (description_ || work_->launches > 0) {
    last = description_;
  } else if (const std::shared_ptr<WorkDescription> first_piece = last.lock();
             first_piece && !work_->outputs.empty()) {
    // Of a call with several pieces of work, the first has all the nodes and tells only of its own outputs.
    first_piece->is_whole = false;
  }
}

void WorkScope::end_on_cpu() {
  if (work_->inputs.empty() && work_->outputs.empty()) return;
  scan_host_outputs(parts_.tracker, work_);
  if (work_->input_copies) copy_inputs_if_guilty(parts_.tracker, stream_, *work_);
  ++ThreadActivity::current().launches;
  parts_.process.on_cpu_work();
  parts_.waits.on_work_done();
}

void WorkScope::end_on_gpu() {
  Tracker& tracker = parts_.tracker;
  const uint32_t launches = work_->launches;
  const bool are_all_scanned = scans_->scan_outputs(tracker, stream_, work_, has_gap());
  if (!are_all_scanned && !may_write_anywhere_) note_gap("its output could not be scanned");
  if (may_write_anywhere_) {
    parts_.launches.note_unchecked(stream_, work_->site, gap_, launches, pointers_);
  } else if (has_gap()) {
    tracker.lock()->count_gap(stream_, work_->site, gap_, launches);
  }
  if (work_->kept) parts_.keeper.finish(stream_, *work_);
  if (work_->input_copies) copy_inputs_if_guilty(tracker, stream_, *work_);
  if (tracker.config().sync && !stream_.is_capturing() && may_wait_for(*work_))
    parts_.waits.wait_for(stream_);
}

}  // namespace nanwatch
