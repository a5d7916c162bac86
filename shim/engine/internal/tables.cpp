#include "engine/internal/tables.h"

#include "lineage/inference.h"
#include "memory/batch.h"

namespace nanwatch {
namespace {

void note_captured_scan(const StreamRef& stream, const Output& output, ScanRequest& request,
                        bool has_samples) {
  Recording& recording = *stream.capture();
  Version& version = *output.version;
  version.is_replay_checked = true;
  version.is_at_escape = request.is_at_escape = output.state != Output::State::none;
  recording.has_training_result |= request.is_at_escape;
  if (has_samples && !request.is_at_escape && recording.head_in(*stream.context()))
    recording.standing.push_back({output.version, request.ticket, stream.handle()});
}

}  // namespace

void Tables::change_ledger(const StreamRef& stream, const Recording::LedgerChange& change) {
  change(stream.is_cpu() ? host_ledger : ledger_of(stream));
  if (stream.capture()) stream.capture()->entries->emplace_back(change);
}

void Tables::change_known_bytes(const StreamRef& stream, Range range, const Recording::LedgerChange& change) {
  change_ledger(stream, change);
  if (stream.capture()) stream.capture()->changes_to_known_bytes.emplace_back(range, change);
}

void Tables::count_gap(const StreamRef& stream, const WorkSite& site, std::string_view why,
                       uint32_t launches) {
  if (stream.capture()) {
    stream.capture()->entries->emplace_back(Recording::Unchecked{site, why, launches});
  } else {
    coverage.add_gap(site, why, launches);
  }
}

std::optional<Ticket> Tables::open_scan(const StreamRef& stream, const View& view, bool is_speculative,
                                        ScanList& list, uint32_t slice_length) {
  Context& context = *stream.context();
  const Range span = view.span();
  if (!allocations.is_readable(span, context.accessor())) return std::nullopt;
  PendingScans::Scan scan{span, stream.key(), is_speculative, stream.is_capturing()};
  if (Recording* const recording = stream.capture().get(); recording && !recording->builder) {
    const std::optional<Ticket> head =
        recording->head || !recording->tickets.empty()
            ? std::nullopt
            : context.pending()->open({.stream = stream.key(), .is_captured = true});
    if (head) recording->head = {stream.context(), *head};
    scan.head = recording->head_in(context);
  }
  const std::optional<Ticket> ticket = context.pending()->open(scan);
  if (!ticket) return std::nullopt;
  if (stream.capture()) stream.capture()->tickets.emplace_back(stream.context(), *ticket);
  list.requests.push_back({view, *ticket, slice_length});
  list.is_revocable |= is_speculative || stream.is_capturing();
  return ticket;
}

std::optional<Ticket> Tables::open_scan_of(const StreamRef& stream, const Work& work, int output_number,
                                           bool is_speculative, ScanList& list) {
  const Output& output = work.outputs[output_number];
  const uint32_t slice_length =
      work.kind == Work::Kind::input_scan ? 0 : slice_length_of(output.view, output.shape, work.samples);
  const std::optional<Ticket> ticket = open_scan(stream, output.view, is_speculative, list, slice_length);
  if (!ticket) return ticket;
  // A graph's launch numbers are frozen, so its scans cannot raise the alarm.
  if (stream.is_capturing()) {
    note_captured_scan(stream, output, list.requests.back(), steps.has_samples());
    return ticket;
  }
  // Between samples no ceiling rests on it, and a scaled loss is large.
  const Sightings armed = list.requests.back().alarms =
      judge.alarms().armed_for(work, output_number) &
      (steps.is_between_samples() ? kSawNonFinite : kSawAnything);
  Version& version = *output.version;
  if (armed == kSawAnything) {
    version.ceiling = {std::min(kOrdinaryLimit, info(output.view.dtype).largest),
                       stream.context()->scanner().next_launch()};
    version.span_ceiling = span_ceiling_of(output);
  }
  return ticket;
}

std::optional<Ticket> Tables::thin(const StreamRef& stream, const Output& output, Ceiling ceiling,
                                   bool is_speculative, ScanList& list, uint32_t slice_length) {
  std::optional<Ticket> ticket;
  if (!ceiling.is_certain()) {
    ticket = open_scan(stream, output.view, is_speculative, list, slice_length);
    if (!ticket) return ticket;
    list.requests.back().gate = ceiling.gate;
  }
  Version& version = *output.version;
  version.is_thinned = true;
  version.ceiling = ceiling;
  version.span_ceiling = span_ceiling_of(output);
  return ticket;
}

void Tables::write_outputs(Ledger& ledger, Work& work) {
  static const auto& from_host = *new ArrivalRef(std::make_shared<Arrival>(Arrival{Cause::input}));
  for (Output& output : work.outputs) {
    ledger.write(output);
    if (output.is_shared_with_host) output.version->arrival = from_host;
  }
}

void Tables::submit(Context& context, const WorkRef& work, std::span<const std::optional<Ticket>> tickets) {
  if (work->kind == Work::Kind::input_scan) trail.explain(*work);
  judge.submit(work);
  for (size_t number = 0; number < tickets.size(); ++number) {
    if (tickets[number]) {
      context.pending()->expect(*tickets[number], work, static_cast<int>(number));
    } else if (work->outputs[number].version->is_thinned) {
      judge.deliver_inferred(work, static_cast<int>(number));
    } else {
      judge.deliver(work, static_cast<int>(number), std::nullopt);
    }
  }
}

void Tables::end_step() {
  trail.end();
  steps.advance(ledger);
}

bool Tables::collect_results(bool thorough) {
  bool any = false;
  for_each_pending([&](PendingScans& pending) { any |= pending.collect(thorough); });
  judge.run();
  ledger.coalesce([&](Range range) { return allocations.is_one_buffer(range); });
  if (judge.take_unsampled_sighting()) steps.check_all_for_a_while();
  return any;
}

bool Tables::awaits_results() {
  size_t awaited = 0;
  for_each_pending([&](const PendingScans& pending) { awaited += pending.awaited(); });
  return awaited > batch.size();
}

}  // namespace nanwatch
