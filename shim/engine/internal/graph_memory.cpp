#include "engine/internal/graph_memory.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "engine/internal/replay.h"

namespace nanwatch {
namespace {

// Looking one up takes about as long as this many changes take to pass over.
constexpr uint64_t kChangesWorthARange = 4;

std::vector<Range> ranges_read_by(const Recording& recording) {
  std::vector<Range> ranges;
  std::set<std::pair<uint64_t, uint64_t>> listed;
  for (const Recording::Import& import : recording.imports) {
    const Range span = ranges.emplace_back(import.input.view.span());
    listed.emplace(span.begin, span.end);
  }
  for (const Range& range : recording.ledger->footprint()->read) {
    if (listed.emplace(range.begin, range.end).second) ranges.push_back(range);
  }
  return ranges;
}

// A copy may have moved the version there.
Version blueprint_of(const Piece& piece) {
  const Version& captured = *piece.version;
  Version blueprint{.view = captured.view,
                    .rows = captured.rows,
                    .fields = captured.fields,
                    .by_comparison = captured.by_comparison,
                    .is_type_certain = captured.is_type_certain,
                    .arrival = captured.arrival,
                    .is_replay_checked = captured.is_replay_checked,
                    .is_at_escape = captured.is_at_escape};
  if (blueprint.view) blueprint.view->address += piece.shift;
  for (Field& field : blueprint.fields) field.stripes = field.stripes.shifted(piece.shift);
  return blueprint;
}

std::vector<GraphMemory::Result> results_left_by(const Ledger& ledger) {
  // One output's span may have been cut by earlier writes that it covers.
  std::vector<Range> written;
  ledger.footprint()->written.visit({0, UINT64_MAX}, [&](Range range, Footprint::Nothing) {
    if (written.empty() || written.back().end != range.begin) written.push_back(range);
    written.back().end = range.end;
  });
  std::vector<GraphMemory::Result> results;
  for (const Range& range : written) {
    uint64_t end = range.begin;
    // A copy of bytes of which nothing is known leaves no piece.
    const auto fill_up_to = [&](uint64_t address) {
      if (end < address) results.push_back({{end, address}, {.arrival = std::make_shared<Arrival>()}});
    };
    for (const Piece& piece : ledger.pieces(range)) {
      fill_up_to(piece.range.begin);
      results.push_back({piece.range, blueprint_of(piece)});
      end = piece.range.end;
    }
    fill_up_to(range.end);
  }
  return results;
}

template <class Items, class Projection>
std::vector<Range> ranges_of(const Items& items, Projection range_of) {
  std::vector<Range> ranges(items.size());
  std::ranges::transform(items, ranges.begin(), range_of);
  return ranges;
}

// Whether replays check all of it. To scan it as another view would only displace their stand-ins.
bool is_checked_by_replays(const Ledger& ledger, const View& view) {
  uint64_t end = view.address;
  for (const Piece& piece : ledger.placements(view.span())) {
    const Version& version = *piece.version;
    if (!version.replayed || !version.is_replay_checked || version.by_comparison ||
        piece.range.begin != end || version.view->dtype != view.dtype ||
        !(version.view->is_dense() || version.view == view) ||
        ledger.is_doubtful(*version.replayed->latest(version.replayed_number)))
      return false;
    end = piece.range.end;
  }
  return end == view.span().end;
}

}  // namespace

GraphMemory::Index::Index(std::span<const Range> ranges) {
  for (const Range& range : ranges) entries_.push_back({range, entries_.size()});
  std::ranges::sort(entries_, {}, [](const Entry& entry) { return entry.range.begin; });
  uint64_t furthest = 0;
  for (Entry& entry : entries_) entry.furthest_end = furthest = std::max(furthest, entry.range.end);
}

std::vector<size_t> GraphMemory::Index::changed(const ChangeLog& changes,
                                                std::optional<uint64_t> mark) const {
  std::vector<size_t> numbers;
  const auto add_those_in = [&](Range range) {
    auto entry =
        std::ranges::lower_bound(entries_, range.end, {}, [](const Entry& each) { return each.range.begin; });
    while (entry != entries_.begin() && std::prev(entry)->furthest_end > range.begin) {
      --entry;
      if (entry->range.overlaps(range)) numbers.push_back(entry->number);
    }
  };
  if (!mark || !changes.visit_since(*mark, kChangesWorthARange * size(), add_those_in)) {
    numbers.resize(size());
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  return numbers;
}

GraphMemory::GraphMemory(const Recording& recording, const std::shared_ptr<ReplayedVersions>& replayed)
    : imports_(recording.imports),
      read_(ranges_read_by(recording)),
      results_(std::make_shared<std::vector<Result>>(results_left_by(*recording.ledger))),
      changes_to_known_bytes_(recording.changes_to_known_bytes),
      read_index_(read_),
      result_index_(ranges_of(*results_, &Result::range)),
      known_bytes_index_(
          ranges_of(changes_to_known_bytes_, [](const auto& change) { return change.first; })) {
  for (const Result& result : *results_) {
    const VersionRef& stand_in = stand_ins_.emplace_back(std::make_shared<Version>(result.blueprint));
    stand_in->replayed = replayed;
    stand_in->replayed_number = stand_ins_.size() - 1;
  }
}

std::vector<GraphMemory::Seed> GraphMemory::take_seeds(Tables& tables, const StreamRef& stream,
                                                       ScanList& scans) {
  Ledger& ledger = tables.ledger;
  const bool is_stale = std::exchange(is_distrusted_, false) || epoch_ != ledger.epoch();
  epoch_ = ledger.epoch();
  std::vector<Seed> seeds;
  for (const size_t number : read_index_.changed(ledger.changes(), is_stale ? std::nullopt : mark_)) {
    Seed& seed = seeds.emplace_back(number);
    if (number < imports_.size() && !is_checked_by_replays(ledger, imports_[number].input.view))
      seed.import = resolve_import(tables, stream, imports_[number], scans);
  }
  for (Seed& seed : seeds) seed.placements = ledger.placements(read_[seed.number]);
  return seeds;
}

// What it puts back counts as a change at the next launch, when the seeds there become stand-ins too.
void GraphMemory::place_results(Ledger& ledger) {
  const std::optional<uint64_t> last_mark = std::exchange(mark_, ledger.changes().mark());
  for (const size_t number : known_bytes_index_.changed(ledger.changes(), last_mark))
    changes_to_known_bytes_[number].second(ledger);
  for (const size_t number : result_index_.changed(ledger.changes(), last_mark)) {
    const Range range = (*results_)[number].range;
    ledger.known_bytes().forget(range);
    const std::vector<Piece> there = ledger.placements(range);
    if (there.size() != 1 || there.front().range != range || there.front().version != stand_ins_[number])
      ledger.place({range, stand_ins_[number]});
  }
}

}  // namespace nanwatch
