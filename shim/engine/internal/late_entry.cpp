#include "engine/internal/late_entry.h"

#include "lineage/inference.h"

#include <unordered_map>

namespace nanwatch {
namespace {

// Visits the entries of a recording.
struct LateReplayer {
  Judge& judge;
  Ledger& ledger;
  Occasion occasion;
  uint64_t sequence = 0;
  bool is_sampled = true;
  std::unordered_map<Ticket, const ScanResult*> results;
  LateEntry found;

  void operator()(const Recording::LedgerChange& change) { change(ledger); }
  // These were counted at the launch.
  void operator()(const Recording::Unchecked& unchecked) { occasion.launch += unchecked.launches; }
  void operator()(const Recording::InnerGraph& /*inner*/) {
    throw std::logic_error("a lazy graph has an inner one");
  }

  void operator()(const Recording::Scanned& scanned) {
    const WorkRef work = occasion.repeat(scanned);
    const bool has_run = is_sampled || scanned.is_at_escape;
    work->site.is_unsampled = !has_run;
    if (!is_sampled) work->launches = 0;
    for (size_t number = 0; number < work->inputs.size(); ++number)
      resolve(work->inputs[number], scanned.input_tickets[number], work->site, has_run);
    Tables::write_outputs(ledger, *work);
    for (size_t number = 0; number < work->outputs.size(); ++number) {
      const Output& output = work->outputs[number];
      output.version->is_thinned = output.version->is_inferred = scanned.is_thinned;
      take_result(*work, output, scanned.output_tickets[number],
                  has_run || output.state != Output::State::none);
    }
    finish(*work);
  }

  void resolve(Input& input, std::optional<Ticket> ticket, const WorkSite& reader, bool has_run) {
    if (!ticket) input.version = ledger.known(input.view);
    if (!input.version) {
      const WorkRef scan = (ticket ? plan_scan_of : plan_inference_of)(input, ledger, reader);
      input.version->is_inferred = !ticket;
      take_result(*scan, scan->outputs.front(), ticket, has_run);
      finish(*scan);
    }
    found.has_unchecked_inputs |= !input.version->is_checked();
    found.residue = std::max(found.residue, residue_in(*input.version));
  }

  void take_result(const Work& work, const Output& output, std::optional<Ticket> ticket, bool has_run) {
    Version& version = *output.version;
    if (!has_run) {
      version.is_unsampled = true;
      if (work.kind != Work::Kind::input_scan) version.arrival = unsampled;
    }
    const auto result = ticket ? results.find(*ticket) : results.end();
    if (result != results.end() && !result->second->revoked) {
      version.stats = result->second->stats;
    } else if (ticket && result == results.end() && has_run) {
      note_finite(version);
    } else if (has_run && !version.is_thinned) {
      note_lost(work, version);
    }
  }

  void finish(Work& work) {
    work.sequence = sequence++;
    judge.judge_late(work);
    for (const Output& output : work.outputs)
      found.residue = std::max(found.residue, residue_in(*output.version));
  }

  ArrivalRef unsampled = std::make_shared<Arrival>(Arrival{Cause::unknown, unsampled_work_at(occasion.now)});
};

}  // namespace

LateEntry enter_late(Judge& judge, Ledger& ledger, std::span<const Recording::Entry> entries,
                     Occasion occasion, uint64_t first_sequence, std::span<const ScanResult> published,
                     bool is_sampled) {
  LateReplayer replayer{judge, ledger, occasion, first_sequence, is_sampled};
  for (const ScanResult& result : published) replayer.results[result.ticket] = &result;
  for (const Recording::Entry& entry : entries) std::visit(replayer, entry);
  return replayer.found;
}

}  // namespace nanwatch
