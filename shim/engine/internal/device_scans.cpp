#include "engine/internal/device_scans.h"

#include <algorithm>

#include "base/of_this_thread.h"
#include "device/driver_scopes.h"
#include "engine/internal/capture.h"
#include "engine/internal/kept_work.h"
#include "lineage/inference.h"
#include "memory/batch.h"

namespace nanwatch {
namespace {

using Spares = std::vector<std::unique_ptr<DeviceScans>>;

// Scopes nest only a little, though a group of collectives may open hundreds at once.
constexpr size_t kMaxSpares = 4;
constexpr Range kAllMemory{0, UINT64_MAX};

// Work with the same number runs in order. Each thread has a stream of its own behind one handle.
uint64_t order_of(const StreamRef& stream) {
  const auto handle = reinterpret_cast<uintptr_t>(stream.handle());
  if (stream.capture() && stream.capture()->builder) return ~stream.capture()->branch;
  if (stream.capture()) return reinterpret_cast<uintptr_t>(stream.capture().get()) * 31 + handle;
  return stream.handle() == CU_STREAM_PER_THREAD ? pthread_self() : handle;
}

// Lasting state is scanned too, but later.
bool is_scanned_between_samples(const Work& work) {
  return work.is_point_of_escape() || work.kind == Work::Kind::gradient || work.kind == Work::Kind::results ||
         work.kind == Work::Kind::inspection || work.traits.use == Traits::Use::casts_to_integer ||
         work.traits.scaler_part != Traits::ScalerPart::none;
}

void drop_unreadable_inputs(const Tables& tables, const StreamRef& stream, Work& work) {
  const Accessor accessor = stream.accessor();
  const auto is_unreadable = [&](const Input& input) {
    return !tables.allocations.is_readable(input.view.span(), accessor);
  };
  work.inputs_unknown |= std::erase_if(work.inputs, is_unreadable) > 0;
}

void clear(ScanList& scans) {
  scans.requests.clear();
  scans.is_revocable = false;
}

template <class Object>
bool is_only_holder(const std::shared_ptr<Object>& holder) {
  if (holder.use_count() != 1) return false;
  // use_count() orders nothing, but dropping a reference does: the last holder's reads now come before this.
  std::shared_ptr<Object>(holder).reset();
  return true;
}

}  // namespace

std::unique_ptr<DeviceScans> DeviceScans::take() {
  Spares& spares = of_this_thread<Spares>();
  if (spares.empty()) return std::make_unique<DeviceScans>();
  std::unique_ptr<DeviceScans> scans = std::move(spares.back());
  spares.pop_back();
  return scans;
}

void DeviceScans::recycle(std::unique_ptr<DeviceScans> scans) {
  // There are none if the thread is ending.
  Spares* const spares = of_this_thread_if_made<Spares>();
  if (!spares || spares->size() == kMaxSpares) return;
  scans->is_at_escape_ = scans->is_unsampled_ = scans->is_batched_ = scans->declares_writes_ =
      scans->follows_earlier_scans_ = false;
  scans->has_placeholders_ = true;
  scans->overwritten_.clear();
  scans->regions_ = {};
  scans->input_tickets_.clear();
  scans->output_tickets_.clear();
  clear(scans->plain_);
  clear(scans->compared_);
  scans->snapshot_.reset();
  spares->push_back(std::move(scans));
}

WorkRef DeviceScans::blank_work() {
  WorkRef work = std::move(spent_);
  if (!is_only_holder(work)) return std::make_shared<Work>();
  if (is_only_holder(work->kept) && work->kept->state == KeptWork::State::noted)
    spent_launches_ = std::move(work->kept);
  work->inputs.clear();
  work->outputs.clear();
  *work = {.inputs = std::move(work->inputs), .outputs = std::move(work->outputs)};
  return work;
}

// A batch may be launched by any thread, and at any time.
bool DeviceScans::may_batch(const Tracker& tracker, const StreamRef& stream) const {
  if (stream.handle() == CU_STREAM_PER_THREAD) return false;
  if (stream.is_capturing()) return !has_placeholders_ && !tracker.config().explain;
  return !tracker.config().sync && !tracker.has_open_captures();
}

void DeviceScans::scan_inputs(Tracker& tracker, const StreamRef& stream, Work& work) {
  const bool is_between_samples = tracker.steps().is_between_samples() && !stream.is_capturing();
  is_at_escape_ = stream.is_capturing() && tracker.steps().has_samples() && is_scanned_between_samples(work);
  is_unsampled_ = is_between_samples && !is_scanned_between_samples(work);
  if (is_unsampled_) return follow_inputs(tracker, stream, work);
  // What a look back reads is soon overwritten.
  is_batched_ &= !is_between_samples && !is_at_escape_ && may_batch(tracker, stream);
  if (stream.is_capturing()) {
    const ContextScope current(tracker.driver(), stream.context_handle());
    const RelaxedCapture relaxed(tracker.driver());
    stream.context()->scanner().make_room_for_graphs();
  }
  {
    const auto tables = tracker.lock();
    if (!is_batched_ || follows_earlier_scans_) tables->batch.note_coming_write(kAllMemory);
    declares_writes_ |= !work.outputs.empty();
    drop_unreadable_inputs(*tables, stream, work);
    if (!stream.is_capturing() && !tables->trail.is_empty() && !work.inputs.empty()) {
      is_batched_ = false;
      tables->batch.note_coming_write(kAllMemory);
      tables->trail.look_back(stream, plain_);
      if (!is_between_samples && !tables->trail.stream_of_state()) tables->trail.end();
      tracker.note_state_of(*tables);
    }
    for (Input& input : work.inputs) input_tickets_.push_back(resolve(*tables, stream, input, work));
    if (is_at_escape_) {
      stream.capture()->has_training_result |=
          work.kind == Work::Kind::loss || work.kind == Work::Kind::state;
      look_back_in_graph(*tables, stream, work.kind == Work::Kind::results, plain_);
    }
    for (const View& view : regions_.prescanned) {
      Input unread{.view = view, .is_bound_only = true};
      if (!stream.is_capturing() && tables->allocations.is_readable(view.span(), stream.accessor()))
        resolve(*tables, stream, unread, work);
    }
    for (const Output& output : work.outputs) {
      output_tickets_.push_back(output.by_comparison ? tables->open_scan(stream, output.view, true, compared_)
                                                     : std::nullopt);
    }
    defer(*tables, stream);
    for (const Range& range : overwritten_) tables->batch.note_coming_write(range);
  }
  launch(tracker, stream, plain_);
  if (!compared_.requests.empty()) take_snapshot(tracker, stream);
  // With no snapshot, this only keeps the snapshot's place in a graph.
  if (compared_.requests.empty()) launch(tracker, stream, compared_);
}

bool DeviceScans::scan_outputs(Tracker& tracker, const StreamRef& stream, const WorkRef& work, bool has_gap) {
  if (is_unsampled_) {
    follow_outputs(tracker, stream, work, has_gap);
    return true;
  }
  bool are_all_scanned = true;
  {
    const auto tables = tracker.lock();
    if (!spent_) spent_ = tables->judge.take_spent();
    note_other_writes(*tables, stream, work->site);
    open_outputs(*tables, stream, *work, has_gap);
    for (size_t number = 0; number < work->outputs.size(); ++number) {
      const Output& output = work->outputs[number];
      are_all_scanned &= output.by_comparison || output.version->is_thinned || output_tickets_[number];
    }
    if (has_gap || !are_all_scanned) work->launches = 0;
    if (!stream.is_capturing() && !has_gap) rescan_thinned_inputs(*tables, stream, *work);
    if (stream.is_capturing()) {
      record(stream, *work);
    } else {
      tables->submit(*stream.context(), work, output_tickets_);
      tables->judge.run();
    }
    defer(*tables, stream);
  }
  // A batch that is only due waits for the next work, whose input scans can join it.
  if (is_batched_ && tracker.batch().is_full()) tracker.flush_batch();
  launch(tracker, stream, plain_);
  launch(tracker, stream, compared_, snapshot_.get());
  snapshot_.reset();
  return are_all_scanned;
}

void DeviceScans::follow_inputs(Tracker& tracker, const StreamRef& stream, Work& work) {
  bool has_state_elsewhere = false;
  {
    const auto tables = tracker.lock();
    if (!tables->batch.is_empty()) tables->batch.note_coming_write(kAllMemory);
    const std::optional<StreamRef>& of_state = tables->trail.stream_of_state();
    has_state_elsewhere = of_state && of_state->key() != stream.key();
    drop_unreadable_inputs(*tables, stream, work);
    for (Input& input : work.inputs) tables->trail.resolve(stream, input, work.site);
  }
  if (has_state_elsewhere) tracker.scan_state();
}

void DeviceScans::follow_outputs(Tracker& tracker, const StreamRef& stream, const WorkRef& work,
                                 bool has_gap) {
  {
    const auto tables = tracker.lock();
    note_other_writes(*tables, stream, work->site);
    Tables::write_outputs(tables->ledger, *work);
    tables->trail.add(stream, work);
    if (!has_gap) tables->coverage.outside_window += work->launches;
    tracker.note_state_of(*tables);
  }
  // No other thread could launch those scans.
  if (tracker.has_unscanned_state() && (stream.handle() == CU_STREAM_PER_THREAD || tracker.config().sync))
    tracker.scan_state();
}

void DeviceScans::note_other_writes(Tables& tables, const StreamRef& stream, const WorkSite& site) const {
  for (const Range& range : regions_.cleared)
    tables.change_ledger(stream, [range](Ledger& ledger) { ledger.clear(range); });
  for (const Range& range : regions_.deliberate)
    tables.change_ledger(stream, [range, site](Ledger& ledger) { ledger.note_deliberate(range, site); });
}

// The first half of a comparison is on its way. Only the second has a result, by which a free can wait for
// both.
void DeviceScans::discard(Tracker& tracker, const StreamRef& stream) {
  if (!snapshot_ || stream.is_capturing()) return;
  const auto discarded = std::make_shared<Work>(Work{Work::Kind::discarded});
  OptionalTickets tickets;
  for (const ScanRequest& request : compared_.requests) {
    discarded->outputs.push_back({.view = request.view, .version = std::make_shared<Version>()});
    tickets.emplace_back(request.ticket);
  }
  tracker.lock()->submit(*stream.context(), discarded, tickets);
  launch(tracker, stream, compared_, snapshot_.get());
}

// Gives an input its version. Returns the ticket of the scan that this takes, if it takes one.
std::optional<Ticket> DeviceScans::resolve(Tables& tables, const StreamRef& stream, Input& input,
                                           const Work& reader) {
  Ledger& ledger = tables.ledger;
  const bool is_trusted =
      !input.is_distrusted && !tables.allocations.find(input.view.address)->payload.is_written_unseen();
  if (stream.is_capturing()) return resolve_in_capture(tables, stream, input, reader, is_trusted);
  const auto is_spared = [&](Ceiling ceiling) {
    return is_trusted &&
           tables.thinning.spares_input(reader, input, ceiling, is_left_standing(input, reader));
  };
  if (is_trusted) input.version = ledger.known(input.view);
  if (input.version && (!input.version->lacks_statistics() || is_spared(input.version->ceiling)))
    return std::nullopt;
  const WorkRef scan = plan_scan_of(input, ledger, reader.site);
  const Output& scanned = scan->outputs.front();
  const Ceiling ceiling = ceiling_from_beneath(scanned);
  const std::optional<Ticket> ticket =
      is_spared(ceiling) ? tables.thin(stream, scanned, ceiling, input.is_bound_only, plain_)
                         : tables.open_scan_of(stream, *scan, 0, input.is_bound_only, plain_);
  tables.submit(*stream.context(), scan, {&ticket, 1});
  return ticket;
}

std::optional<Ticket> DeviceScans::resolve_in_capture(Tables& tables, const StreamRef& stream, Input& input,
                                                      const Work& reader, bool is_trusted) {
  Recording& recording = *stream.capture();
  Ledger& ledger = *recording.ledger;
  recording.must_be_entered |= !is_trusted;
  // A rule needs a scan of its own input, and between samples that is the only one.
  const bool may_go_without = is_trusted && !is_at_escape_;
  const auto is_spared = [&](const VersionRef& version) {
    return !version->is_thinned ||
           (!reader.is_point_of_escape() && tables.thinning.spares_input(reader, input, {0}, false));
  };
  if (may_go_without) input.version = ledger.known(input.view);
  if (input.version && is_spared(input.version)) return std::nullopt;

  const Footprint& footprint = *ledger.footprint();
  const bool is_import = may_go_without && !has_placeholders_ && !footprint.has_unchecked_work &&
                         !footprint.has_written_in(input.view.span());
  if (is_import) recording.imports.push_back({input, reader.site});
  const WorkRef scan = plan_scan_of(input, ledger, reader.site);
  if (is_import) return std::nullopt;
  const auto is_part_of_a_cache = [&](const Piece& piece) {
    return piece.version->is_thinned && !piece.is_doubtful &&
           piece.version->view->dtype == input.view.dtype && is_spared(piece.version);
  };
  const std::vector<Piece>& beneath = scan->outputs.front().beneath;
  if (may_go_without && beneath.size() == 1 && is_part_of_a_cache(beneath.front())) {
    input.version->is_thinned = input.version->is_replay_checked = true;
    return std::nullopt;
  }
  const std::optional<Ticket> ticket = tables.open_scan_of(stream, *scan, 0, input.is_bound_only, plain_);
  if (ticket && is_at_escape_) input.version->is_at_escape = plain_.requests.back().is_at_escape = true;
  return ticket;
}

bool DeviceScans::is_left_standing(const Input& input, const Work& reader) const {
  const Range span = input.view.span();
  // The second look of a comparison comes after every other scan, and so would raise the alarm too late.
  const auto rules_it_out = [&](const Output& output) {
    return output.by_comparison || output.view.span().overlaps(span);
  };
  return declares_writes_ && std::ranges::none_of(reader.outputs, rules_it_out) &&
         std::ranges::none_of(overwritten_, [&](Range range) { return range.overlaps(span); });
}

void DeviceScans::open_outputs(Tables& tables, const StreamRef& stream, Work& work, bool has_gap) {
  for (Output& output : work.outputs) {
    const auto* const allocation = tables.allocations.find(output.view.address);
    output.is_shared_with_host = allocation && allocation->payload.is_shared_with_host();
  }
  Tables::write_outputs(tables.ledger_of(stream), work);
  output_tickets_.resize(work.outputs.size());
  const bool may_thin = declares_writes_ && !has_gap && !stream.is_capturing();
  // The first comes last, since a norm's ceiling rests on the scans of its statistics.
  const size_t count = work.outputs.size();
  const size_t first = work.growth.kind == Growth::Kind::normalises;
  for (size_t turn = first; turn < count + first; ++turn) {
    const int number = static_cast<int>(turn == count ? 0 : turn);
    if (count == 0 || work.outputs[number].by_comparison) continue;
    const Output& output = work.outputs[number];
    if (stream.is_capturing()) {
      stream.capture()->must_be_entered |= output.is_shared_with_host;
      if (!has_gap && !has_placeholders_ && tables.thinning.is_row_write(work, output)) {
        output.version->is_thinned = output.version->is_replay_checked = true;
        continue;
      }
    }
    const Ceiling ceiling = may_thin ? tables.thinning.of_output(work, output) : Ceiling{};
    output_tickets_[number] = ceiling.exists()
                                  ? tables.thin(stream, output, ceiling, false, plain_,
                                                slice_length_of(output.view, output.shape, work.samples))
                                  : tables.open_scan_of(stream, work, number, false, plain_);
    if (is_at_escape_ && output_tickets_[number])
      output.version->is_at_escape = plain_.requests.back().is_at_escape = true;
  }
}

// If something is born in an output that has no ceiling, its reason comes from the statistics of the inputs.
void DeviceScans::rescan_thinned_inputs(Tables& tables, const StreamRef& stream, Work& work) {
  const auto is_wanted = [&](const Input& input) {
    return input.version->lacks_statistics() && is_left_standing(input, work);
  };
  if (std::ranges::none_of(work.inputs, is_wanted)) return;
  // A site that is known for non-finite values raises no alarm for them.
  uint64_t gate = Ceiling::kCertain;
  bool is_armed = true;
  for (size_t number = 0; number < work.outputs.size(); ++number) {
    if (!output_tickets_[number] || work.outputs[number].version->is_thinned) continue;
    gate = stream.context()->scanner().next_launch();
    is_armed &= (~tables.judge.alarms().armed_for(work, static_cast<int>(number)) & kSawNonFinite) == 0;
  }
  if (gate == Ceiling::kCertain) return;
  for (Input& input : work.inputs) {
    if (!is_wanted(input) || tables.ledger.known(input.view) != input.version) continue;
    const Ceiling ceiling = input.version->ceiling | Ceiling{0, gate};
    const WorkRef scan = plan_scan_of(input, tables.ledger, work.site);
    const std::optional<Ticket> ticket =
        is_armed ? tables.thin(stream, scan->outputs.front(), ceiling, input.is_bound_only, plain_)
                 : tables.open_scan_of(stream, *scan, 0, input.is_bound_only, plain_);
    tables.submit(*stream.context(), scan, {&ticket, 1});
  }
}

// Moves the scans that have been opened to the batch, if they may wait there.
void DeviceScans::defer(Tables& tables, const StreamRef& stream) {
  // Memory from an allocator that does not report to us could be given out again unseen.
  const auto is_followed = [&](const ScanRequest& request) {
    return tables.allocations.is_in_a_block(request.view.address);
  };
  if (!is_batched_ || plain_.requests.empty() || !std::ranges::all_of(plain_.requests, is_followed)) return;
  if (tables.batch.add(stream.context(), stream.handle(), stream.capture(), plain_.requests,
                       plain_.is_revocable))
    clear(plain_);
}

void DeviceScans::take_snapshot(Tracker& tracker, const StreamRef& stream) {
  Context& context = *stream.context();
  const ContextScope current(tracker.driver(), context.handle());
  const std::optional<Snapshot> taken =
      context.scanner().look_before(stream.handle(), order_of(stream), compared_.requests);
  const auto tables = tracker.lock();
  if (taken) {
    snapshot_.reset(new Snapshot(*taken), [&scanner = context.scanner()](const Snapshot* snapshot) {
      scanner.release(*snapshot);
      delete snapshot;
    });
    for (const ScanRequest& request : compared_.requests)
      context.pending()->attach(request.ticket, snapshot_);
    return;
  }
  if (!stream.is_capturing()) {
    for (const ScanRequest& request : compared_.requests) context.pending()->close(request.ticket);
  }
  clear(compared_);
  std::ranges::fill(output_tickets_, std::nullopt);
}

// cuGraphExecUpdate needs two captures to have the same shape, whatever each had to scan. So in a capture an
// empty list is launched too, as a kernel that does nothing.
void DeviceScans::launch(Tracker& tracker, const StreamRef& stream, ScanList& scans,
                         const Snapshot* snapshot) const {
  if (!scans.requests.empty()) {
    tracker.launch(stream, scans, snapshot);
    clear(scans);
  } else if (stream.is_capturing() && has_placeholders_ && !stream.capture()->builder) {
    const ContextScope current(tracker.driver(), stream.context_handle());
    stream.context()->scanner().hold_place(stream.handle());
  }
}

void DeviceScans::record(const StreamRef& stream, const Work& work) const {
  Recording::Scanned scanned{stream.context(), work, input_tickets_, output_tickets_};
  scanned.is_at_escape = is_at_escape_;
  for (Input& input : scanned.work.inputs) input.version = nullptr;
  for (Output& output : scanned.work.outputs) {
    scanned.is_thinned |= output.version->is_thinned;
    output.version = nullptr;
    output.beneath.clear();
  }
  stream.capture()->entries->emplace_back(std::move(scanned));
}

}  // namespace nanwatch
