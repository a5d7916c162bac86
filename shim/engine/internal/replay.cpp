#include "engine/internal/replay.h"

#include <algorithm>

#include "engine/internal/keeper.h"
#include "lineage/inference.h"

namespace nanwatch {
namespace {

// A compiled program makes its graph in one call and launches it in all the later ones, wherever those are.
void take_caller(WorkSite& recorded, const WorkSite& launch) {
  if (recorded.program == 0 || recorded.program != launch.program) return;
  if (recorded.forward_stack != 0 || launch.forward_stack != 0) recorded.phase = launch.phase;
  recorded.stack = launch.stack;
  recorded.forward_stack = launch.forward_stack;
}

// Visits the entries of a recording.
struct Replayer {
  Tables& tables;
  Occasion occasion;
  GraphTickets expected;

  void operator()(const Recording::LedgerChange& change) { change(tables.ledger); }

  void operator()(const Recording::Unchecked& unchecked) {
    occasion.launch += unchecked.launches;
    tables.coverage.add_gap(unchecked.site, unchecked.why, unchecked.launches);
  }

  void operator()(const Recording::InnerGraph& inner) {
    std::ranges::move(replay(tables, inner.contents, inner.site), std::back_inserter(expected));
  }

  void operator()(const Recording::Scanned& scanned) {
    const WorkRef work = occasion.repeat(scanned);
    if (Keeper::renew(*work)) tables.kept_in_graph.push_back(work);
    for (size_t number = 0; number < work->inputs.size(); ++number) {
      Input& input = work->inputs[number];
      const std::optional<Ticket>& ticket = scanned.input_tickets[number];
      if (!ticket) input.version = tables.ledger.known(input.view);
      if (input.version) continue;
      const auto plan = ticket ? plan_scan_of : plan_inference_of;
      tables.submit(*scanned.context, plan(input, tables.ledger, work->site), {&ticket, 1});
    }
    Tables::write_outputs(tables.ledger, *work);
    for (const Output& output : work->outputs) output.version->is_thinned = scanned.is_thinned;
    tables.submit(*scanned.context, work, scanned.output_tickets);
    for (const auto* tickets : {&scanned.input_tickets, &scanned.output_tickets}) {
      for (const std::optional<Ticket>& ticket : *tickets) {
        if (ticket) expected.emplace_back(scanned.context, *ticket);
      }
    }
  }
};

std::string_view why_unchecked(const GraphContents& contents) {
  if (!contents.why_unchecked.empty()) return contents.why_unchecked;
  return contents.is_edited ? "the graph was edited after its capture"
                            : "the graph was built node by node, or unseen";
}

}  // namespace

WorkRef Occasion::repeat(const Recording::Scanned& scanned) {
  auto work = std::make_shared<Work>(scanned.work);
  launch += work->launches;
  work->site.launch = work->launches > 0 ? launch : 0;
  work->site.step = now.step;
  work->site.after_backward = now.after_backward;
  work->site.python_thread = now.python_thread;
  take_caller(work->site, graph_site);
  return work;
}

VersionRef resolve_import(Tables& tables, const StreamRef& stream, const Recording::Import& import,
                          ScanList& scans) {
  Input input = import.input;
  input.version = tables.ledger.known(input.view);
  if (input.version && (!input.version->is_unsampled || input.version->stats)) return input.version;
  WorkSite reader = import.reader;
  reader.step = tables.steps.current();
  const WorkRef scan = plan_scan_of(input, tables.ledger, reader);
  const Ceiling ceiling = ceiling_from_beneath(scan->outputs.front());
  const std::optional<Ticket> ticket =
      ceiling.is_certain() && tables.thinning.spares_input({}, input, ceiling, false)
          ? tables.thin(stream, scan->outputs.front(), ceiling, true, scans)
          : tables.open_scan_of(stream, *scan, 0, true, scans);
  tables.submit(*stream.context(), scan, {&ticket, 1});
  return input.version;
}

WorkRef plan_inference_of(Input& input, Ledger& ledger, const WorkSite& reader) {
  WorkRef scan = plan_scan_of(input, ledger, reader);
  input.version->is_thinned = true;
  return scan;
}

void for_each_recording(const GraphContents& contents, const std::function<void(Recording&)>& visit) {
  for (const auto& recording : contents.recordings) {
    visit(*recording);
    for (const auto& inner : recording->inner) visit(*inner);
  }
}

GraphTickets replay(Tables& tables, const GraphContents& contents, const WorkSite& site) {
  const bool is_checking = tables.steps.is_checking();
  // A graph of which nothing is known counts as one launch.
  uint64_t unscanned = std::max<uint64_t>(contents.unscanned_kernels, contents.recordings.empty());
  uint64_t launches = unscanned;
  Replayer replayer{tables, {site, tables.steps.new_site(0), tables.coverage.launches}};
  for (const auto& recording : contents.recordings) {
    launches += recording->launches;
    if (is_checking && !contents.is_edited) {
      for (const Recording::Entry& entry : *recording->entries) std::visit(replayer, entry);
    } else {
      // Scans that still report must not be taken for those of a later replay.
      const bool is_silent = recording->head && recording->head->mode != GraphMode::publish;
      for (const auto& [context, ticket] :
           std::span(recording->tickets)
               .first(is_silent && recording->lazy ? 0 : recording->tickets.size())) {
        if (!contents.are_scans_replaced && !(is_silent && recording->head_in(*context)))
          context->pending()->ignore_next(ticket);
      }
      unscanned += recording->launches;
    }
    for (uint64_t step = 0; step < recording->steps_ended; ++step) tables.end_step();
  }
  tables.coverage.launches += launches;
  if (!is_checking) {
    tables.coverage.outside_window += launches;
  } else if (unscanned > 0) {
    tables.coverage.add_gap(site, why_unchecked(contents), unscanned);
    tables.ledger.suspect(site);
  }
  tables.judge.run();
  return std::move(replayer.expected);
}

}  // namespace nanwatch
