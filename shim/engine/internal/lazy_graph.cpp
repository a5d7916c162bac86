#include "engine/internal/lazy_graph.h"

#include <algorithm>

#include "engine/internal/late_entry.h"

namespace nanwatch {
namespace {

std::vector<TicketRun> runs_of(const GraphTickets& tickets) {
  std::vector<Ticket> sorted(tickets.size());
  std::ranges::transform(tickets, sorted.begin(), &GraphTickets::value_type::second);
  std::ranges::sort(sorted);
  std::vector<TicketRun> runs;
  for (const Ticket ticket : sorted) {
    if (runs.empty() || runs.back().first + runs.back().count != ticket ||
        ticket % kernels::kPageTickets == 0)
      runs.push_back({ticket});
    ++runs.back().count;
  }
  return runs;
}

}  // namespace

class LazyGraph::Latest final : public ReplayedVersions {
 public:
  std::shared_ptr<ReplayOutcome> outcome;

  VersionRef latest(uint32_t number) override { return outcome->version(number); }
};

class LazyGraph::Replay final : public DeferredWork {
 public:
  std::shared_ptr<LazyGraph> graph;
  GraphMode mode = GraphMode::keep;
  Occasion occasion;
  uint64_t first_sequence = 0;
  uint64_t epoch = 0;
  bool is_spoilt = false;
  std::vector<GraphMemory::Seed> seeds;  // that had changed
  Sources sources;
  std::shared_ptr<DeferredWork> look_back;  // at the unsampled work before it
  std::shared_ptr<ReplayOutcome> outcome;
  std::vector<ScanResult> published;

  void on_results(Judge& judge, Work& work) override {
    graph->settle(judge, *this, work.outputs.front().version->stats && !is_spoilt);
  }
};

std::shared_ptr<LazyGraph> LazyGraph::of(const Config& config, Tables& tables, Recording& recording) {
  const auto is_of_head = [&](const auto& ticket) { return recording.head_in(*ticket.first).has_value(); };
  const bool logs_finite_results =
      config.mode == DebugMode::check_all || config.mode == DebugMode::check_all_for_overflow;
  if (logs_finite_results || config.explain || !config.save_inputs.empty() || !recording.head ||
      recording.must_be_entered || recording.ledger->footprint()->has_unchecked_work ||
      !std::ranges::all_of(recording.tickets, is_of_head))
    return nullptr;
  std::vector<TicketRun> runs = runs_of(recording.tickets);
  if (runs.size() > kernels::Closing::kMostRuns) return nullptr;
  return std::make_shared<LazyGraph>(config, tables, recording, std::move(runs));
}

LazyGraph::LazyGraph(const Config& config, Tables& tables, Recording& recording,
                     std::vector<TicketRun> tickets)
    : config_(config),
      coverage_(tables.coverage),
      entries_(recording.entries),
      head_(recording.head->ticket),
      tickets_(std::move(tickets)),
      latest_(std::make_shared<Latest>()),
      memory_(recording, latest_),
      launches_(recording.launches),
      steps_ended_(recording.steps_ended) {
  for (const Recording::Entry& entry : *entries_) {
    if (const auto* const gap = std::get_if<Recording::Unchecked>(&entry))
      gaps_.add_gap(gap->site, gap->why, gap->launches);
    const auto* const scanned = std::get_if<Recording::Scanned>(&entry);
    if (!scanned) continue;
    const Work& work = scanned->work;
    sequences_ += 1 + work.inputs.size();
    if (scanned->is_thinned ||
        std::ranges::all_of(scanned->output_tickets, &std::optional<Ticket>::has_value))
      checked_launches_ += work.launches;
    if (!work.outputs.empty()) ++calls_[&tables.judge.calls_of(work.site, work.outputs.front().view.dtype)];
    const auto note_only_moving = [&](const OptionalTickets& each) {
      for (const std::optional<Ticket>& ticket : each) only_moving_.insert(ticket.value_or(head_));
    };
    const auto has_one_type = [&](const Input& input) {
      return input.view.dtype == work.outputs.front().view.dtype;
    };
    const bool only_moves = work.traits.use == Traits::Use::moves ||
                            work.traits.use == Traits::Use::selects || work.inputs.empty();
    if (!work.outputs.empty() && work.traits.is_fully_described && only_moves &&
        (!work.inputs.empty() || work.outputs.front().constants.neg_inf) &&
        std::ranges::all_of(work.inputs, has_one_type))
      note_only_moving(scanned->output_tickets);
    note_only_moving(scanned->input_tickets);
  }
}

// In a program that has no steps, each graph counts its own replays.
GraphMode LazyGraph::next_mode(const Steps& steps) {
  if (std::exchange(sightings_, steps.sightings()) != steps.sightings())
    checks_all_until_ = replays_ + config_.every;
  const bool is_between_samples = steps.current() > 0 || steps_ended_ > 0
                                      ? steps.is_between_samples()
                                      : replays_ % config_.every != 0 && replays_ >= checks_all_until_;
  return is_between_samples ? GraphMode::keep_escapes : GraphMode::keep;
}

LazyGraph::Closing LazyGraph::launch(Tables& tables, const StreamRef& stream, const WorkSite& site,
                                     GraphMode mode, ScanList& scans) {
  const auto replay = std::make_shared<Replay>();
  const auto work =
      std::make_shared<Work>(Work{.kind = Work::Kind::deferred, .site = site, .deferred = replay});
  work->outputs.push_back({.version = std::make_shared<Version>()});
  const auto await = [&](const VersionRef& version) {
    if (version && !version->replayed && !version->settled) work->inputs.push_back({.version = version});
  };

  if (!tables.trail.is_empty()) {
    tables.trail.look_back(stream, scans);
    replay->look_back = tables.trail.await_last_look(*work);
  }
  replay->seeds = memory_.take_seeds(tables, stream, scans);
  for (const GraphMemory::Seed& seed : replay->seeds) {
    count_sources(seed);
    await(seed.import);
    for (const Piece& piece : seed.placements) await(piece.version);
  }
  for (const auto& [source, count] : seeds_of_source_)
    await((replay->sources[source.get()] = static_cast<Latest&>(*source).outcome)->marker());
  if (latest_->outcome) await(latest_->outcome->marker());

  const bool is_sampled = mode == GraphMode::keep;
  replay->graph = shared_from_this();
  replay->mode = mode;
  replay->occasion = {site, tables.steps.new_site(0), tables.coverage.launches};
  replay->first_sequence = tables.judge.reserve_sequences(sequences_);
  replay->epoch = tables.ledger.epoch();
  replay->is_spoilt = std::exchange(has_run_unseen_, false);
  const Arrival unchecked{Cause::unknown, is_sampled ? site : tables.steps.site_of_unsampled_work()};
  latest_->outcome = replay->outcome = std::make_shared<ReplayOutcome>(
      memory_.results(), *work, replay->epoch, std::make_shared<Arrival>(unchecked));
  memory_.place_results(tables.ledger);

  ++replays_;
  tables.coverage.launches += launches_;
  if (is_sampled) {
    for (const auto& [gap, count] : gaps_.gaps) tables.coverage.gaps[gap] += count;
  } else {
    tables.coverage.outside_window += launches_;
  }
  for (uint64_t step = 0; step < steps_ended_; ++step) tables.end_step();

  PendingScans& pending = *stream.context()->pending();
  tables.judge.submit(work);
  const uint32_t run = pending.expect_replay(head_, work, replay->published);
  pending.note_stream(head_, stream.key());
  return {run, tickets_, std::exchange(wants_all_results_, false)};
}

void LazyGraph::count_sources(const GraphMemory::Seed& seed) {
  if (const auto earlier = sources_of_seed_.extract(seed.number)) {
    for (const auto& source : earlier.mapped()) {
      if (--seeds_of_source_[source] == 0) seeds_of_source_.erase(source);
    }
  }
  for (const Piece& piece : seed.placements) {
    if (!piece.version->replayed) continue;
    ++seeds_of_source_[sources_of_seed_[seed.number].emplace_back(piece.version->replayed)];
  }
}

void LazyGraph::settle(Judge& judge, Replay& replay, bool has_results) {
  const Residue of_seeds = take_seeds(replay);
  const bool is_sampled = replay.mode == GraphMode::keep;
  if (!has_results) {
    if (is_sampled)
      coverage_.add_gap(replay.occasion.graph_site, "its scan gave no result", checked_launches_);
    memory_.distrust();
    return replay.outcome->settle_as_lost();
  }

  const uint64_t signature = signature_of(replay, of_seeds);
  const auto harmless = harmless_.find(replay.mode);
  if (harmless != harmless_.end() && harmless->second.signature == signature && signature != 0) {
    if (is_sampled) {
      coverage_.checked += checked_launches_;
      for (const auto& [calls, count] : calls_) *calls += count;
    }
    return replay.outcome->settle_as_clean(harmless->second.judged, harmless->second.residue);
  }

  if (replay.look_back && signature == 0) replay.look_back->on_sighting(judge);
  Ledger ledger = ledger_before(replay);
  const uint64_t checked_before = coverage_.checked;
  const LateEntry entry = enter_late(judge, ledger, *entries_, replay.occasion, replay.first_sequence,
                                     replay.published, is_sampled);
  const std::shared_ptr<const ReplayOutcome::Judged> judged = replay.outcome->settle_as_in(ledger);
  if (is_sampled && entry.has_unchecked_inputs) memory_.distrust();
  // With --output-dir, this mode logs each mask.
  const bool logs_masks =
      config_.mode == DebugMode::check && !config_.output_dir.empty() && entry.residue != Residue::none;
  const bool is_whole = !is_sampled || coverage_.checked - checked_before == checked_launches_;
  if (entry.residue != Residue::suspects && is_whole && !logs_masks) {
    const Residue residue = replay.outcome->residue();
    harmless_[replay.mode] = {signature_of_masks(replay, of_seeds),
                              residue == Residue::none ? nullptr : judged, residue};
  }
  // A seed may be at fault where no scan has news.
  wants_all_results_ |= of_seeds == Residue::suspects;
}

Residue LazyGraph::take_seeds(Replay& replay) {
  for (GraphMemory::Seed& seed : replay.seeds) {
    Residue residue = Residue::none;
    if (seed.import) residue = seed.import->is_checked() ? residue_in(*seed.import) : Residue::suspects;
    for (const Piece& piece : seed.placements) residue = std::max(residue, residue_in(*piece.version));
    residues_.erase(seed.number);
    if (residue != Residue::none) residues_[seed.number] = residue;
    seeds_[seed.number] = std::move(seed);
  }
  Residue gravest = Residue::none;
  for (const auto& [number, residue] : residues_) gravest = std::max(gravest, residue);
  for (const auto& [source, outcome] : replay.sources) gravest = std::max(gravest, outcome->residue());
  return gravest;
}

// Equal for replays that have seen the same masks, and never 0.
uint64_t LazyGraph::signature_of_masks(const Replay& replay, Residue of_seeds) const {
  uint64_t signature = static_cast<uint64_t>(of_seeds);
  for (const auto& [number, residue] : residues_) signature = kernels::mixed(signature, number + 1);
  // The results of one launch come in any order.
  for (const ScanResult& result : replay.published) {
    const Stats& stats = result.stats;
    if (stats.num_neg_inf + stats.num_stale + stats.num_undecided == 0) continue;
    const uint64_t count = only_moving_.contains(result.ticket) ? 1 : stats.num_neg_inf;
    signature += kernels::mixed(kernels::mixed(kernels::mixed(result.ticket, count), stats.num_stale),
                                stats.num_undecided);
  }
  return signature << 1 | 1;
}

// 0 if it has to be judged. The device publishes a finite result only when a report may want it.
uint64_t LazyGraph::signature_of(const Replay& replay, Residue of_seeds) const {
  const auto is_news = [](const ScanResult& result) {
    const Stats& stats = result.stats;
    return result.revoked || stats.num_nan + stats.num_pos_inf > 0 ||
           stats.num_neg_inf + stats.num_stale == 0;
  };
  return of_seeds == Residue::suspects || std::ranges::any_of(replay.published, is_news)
             ? 0
             : signature_of_masks(replay, of_seeds);
}

// Seeds may overlap, and all of them are of the same moment.
Ledger LazyGraph::ledger_before(const Replay& replay) const {
  Ledger ledger(replay.epoch);
  for (const auto& [number, seed] : seeds_) {
    for (Piece piece : seed.placements) {
      if (const Version& placed = *piece.version; placed.replayed)
        piece.version = replay.sources.at(placed.replayed.get())->version(placed.replayed_number);
      // To place it again would cut the one that is there.
      const std::vector<Piece> there = ledger.placements(piece.range);
      if (there.size() != 1 || there[0].range != piece.range || there[0].version != piece.version)
        ledger.place(piece);
    }
  }
  return ledger;
}

}  // namespace nanwatch
