#include "lineage/ledger.h"

#include <algorithm>
#include <atomic>

namespace nanwatch {
namespace {

constexpr size_t kMaxParts = 16;
constexpr size_t kMaxFields = 32;
constexpr size_t kMaxSuspects = 16;
constexpr uint64_t kLargestJoined = 64 << 10;
// What goes unprobed is put down to the unchecked launch.
constexpr size_t kMaxUnprobed = 1024;
constexpr uint64_t kLargestProbe = uint64_t{256} << 20;

// Unique across ledgers, since the one that a capture uses shares its versions with the program's.
uint64_t next_epoch() {
  static std::atomic<uint64_t> epochs{0};
  return ++epochs;
}

VersionRef in_effect(const VersionRef& placed) {
  return placed->replayed ? placed->replayed->latest(placed->replayed_number) : placed;
}

View shifted_back(View view, uint64_t shift) {
  view.address -= shift;
  return view;
}

// Nothing if some of the gaps in the view are known to be floats with no gaps of their own.
std::vector<Field> fields_in_and_beneath(const Output& output) {
  const Stripes own = Stripes::of(output.view);
  if (own.are_all()) return {};
  std::vector<Field> fields{{own, output.view.dtype}};
  const auto add = [&](Field field) {
    const auto has_it = [&](const Field& known) { return known.stripes.contain(field.stripes); };
    if (fields.size() < kMaxFields && std::ranges::none_of(fields, has_it)) fields.push_back(field);
  };
  for (const Piece& piece : output.beneath) {
    const Version& version = *piece.version;
    for (const Field& field : version.fields) add({field.stripes.shifted(piece.shift), field.dtype});
    if (!version.view || !version.fields.empty()) continue;
    if (piece.range.bytes() >= own.period) return {};
    add({Stripes::at(piece.range.begin, own.period, piece.range.bytes()), version.view->dtype});
  }
  return fields;
}

// The fields of an array of structs start and end at different places, so their scans cut each other's
// pieces. One still holds if every piece in its span is of it, or has it as a part.
VersionRef field_among(const std::vector<Piece>& pieces, const View& view, uint64_t epoch) {
  const auto is_it = [&](const VersionRef& version) {
    return version->view == view && version->epoch == epoch && !version->by_comparison;
  };
  VersionRef found;
  uint64_t end = view.address;
  for (const Piece& piece : pieces) {
    const std::vector<VersionRef>& parts = piece.version->parts;
    const auto part = std::ranges::find_if(parts, is_it);
    const VersionRef& own = part == parts.end() ? piece.version : *part;
    if (!is_it(own) || (found && own != found) || piece.shift != 0 || piece.range.begin != end)
      return nullptr;
    found = own;
    end = piece.range.end;
  }
  return end == view.span().end ? found : nullptr;
}

// The scans of other fields that hold for all that lies beneath the scan of one. Nothing if they are too
// many.
std::vector<VersionRef> other_fields(const Output& scan, uint64_t epoch) {
  std::vector<VersionRef> others;
  const auto add = [&](const VersionRef& version) {
    if (!version->view || version->fields.empty() || version->epoch != epoch) return;
    const Range span = version->view->span();
    const auto is_intact = [&](const Piece& piece) {
      return !piece.range.overlaps(span) ||
             (piece.shift == 0 &&
              (piece.version == version || std::ranges::count(piece.version->parts, version) != 0));
    };
    if (std::ranges::count(others, version) == 0 && std::ranges::all_of(scan.beneath, is_intact))
      others.push_back(version);
  };
  if (scan.version->fields.empty() || scan.beneath.size() > kMaxFields) return others;
  for (const Piece& piece : scan.beneath) {
    add(piece.version);
    std::ranges::for_each(piece.version->parts, add);
  }
  return others.size() < kMaxParts ? others : std::vector<VersionRef>{};
}

// Whether nothing need be remembered of a piece but that it is finite.
bool may_be_joined(const Piece& piece) {
  const Version& version = *piece.version;
  if (!version.settled || !version.span_ceiling.is_certain() || version.zeros.are_explained()) return false;
  const uint64_t size = info(version.view->dtype).bytes;
  const bool is_worth_its_statistics = version.stats && piece.range.bytes() > kLargestJoined &&
                                       piece.range.bytes() == version.view->span().bytes();
  return !is_worth_its_statistics && piece.range.bytes() % size == 0 &&
         (piece.range.begin - piece.shift - version.view->address) % size == 0;
}

VersionRef joined(std::span<const Piece> run) {
  const DType dtype = run.front().version->view->dtype;
  const Range range{run.front().range.begin, run.back().range.end};
  auto whole = std::make_shared<Version>(
      Version{.view = View::dense(range.begin, dtype, range.bytes() / info(dtype).bytes),
              .is_type_certain = true,
              .epoch = UINT64_MAX,
              .is_thinned = true,
              .ceiling = {0},
              .settled = true,
              .is_inferred = true});
  for (const Piece& piece : run) {
    whole->is_type_certain &= piece.version->is_type_certain;
    whole->epoch = std::min(whole->epoch, piece.version->epoch);
    whole->ceiling = whole->span_ceiling = whole->ceiling | piece.version->span_ceiling;
  }
  return whole;
}

// An upload explains a NaN better than the fresh memory around it does.
int likelihood(const Arrival& arrival) {
  switch (arrival.cause) {
    case Cause::input:
    case Cause::peer:
      return 3;
    case Cause::constant:
      return 2;
    case Cause::uninitialised:
      return 0;
    default:
      return 1;
  }
}

}  // namespace

const Piece* likeliest_source(std::span<const Piece> pieces, Range within) {
  const Piece* best = nullptr;
  for (const Piece& piece : pieces) {
    if (!piece.arrival || !piece.range.overlaps(within)) continue;
    if (!best || likelihood(*piece.arrival) > likelihood(*best->arrival)) best = &piece;
  }
  return best;
}

bool Footprint::has_written_in(Range range) const {
  bool has_any = false;
  written.visit(range, [&](Range, Nothing) { has_any = true; });
  return has_any;
}

void Footprint::note_read(Range range) {
  uint64_t bytes = 0;
  written.visit(range, [&](Range part, Nothing) { bytes += part.bytes(); });
  if (bytes < range.bytes()) read.push_back(range);
}

Ledger::Ledger() {
  distrust({});
}

Ledger::Ledger(uint64_t epoch) : Ledger() {
  epoch_ = epoch;
}

Ledger Ledger::copy_for_capture() const {
  Ledger copy(*this);
  copy.distrust({});
  copy.changes_ = {};
  copy.footprint_.emplace();
  return copy;
}

VersionRef Ledger::known(const View& view) {
  const Range span = view.span();
  const auto* entry = pieces_.find(span.begin);
  if (!entry) return nullptr;
  if (!entry->range.contains(span))
    return view.is_dense() ? nullptr : field_among(pieces(span), view, epoch_);

  VersionRef version = in_effect(entry->payload.version);
  const View wanted = shifted_back(view, entry->payload.shift);
  const auto describes = [&](const VersionRef& candidate) {
    return candidate->view == wanted && candidate->epoch == epoch_ && !candidate->by_comparison;
  };
  version->was_read = true;
  if (describes(version)) return version;
  const auto part = std::ranges::find_if(version->parts, describes);
  return part == version->parts.end() ? nullptr : *part;
}

bool Ledger::holds(const View& view, const Version& version) const {
  const auto* const entry = pieces_.find(view.address);
  if (!entry || entry->payload.shift != 0 || !entry->range.contains(view.span())) return false;
  const Version& there = *in_effect(entry->payload.version);
  return &there == &version || std::ranges::count(there.parts, &version, &VersionRef::get) > 0;
}

WorkRef Ledger::plan_input_scan(const View& view) {
  const Range span = view.span();
  auto work = std::make_shared<Work>();
  work->kind = Work::Kind::input_scan;
  Output& output = work->outputs.emplace_back(Output{.view = view, .version = new_version()});
  output.version->view = view;
  note_what_lies_beneath(output);
  for (const Piece& piece : output.beneath) piece.version->was_read = true;

  // A view into one scanned version is kept beside it, so that the whole stays known as well.
  const Piece* whole = output.beneath.size() == 1 ? output.beneath.data() : nullptr;
  if (whole && whole->range == span && whole->shift == 0 && whole->version->view &&
      *whole->version->view != view) {
    std::vector<VersionRef>& parts = whole->version->parts;
    if (parts.size() == kMaxParts) parts.erase(parts.begin());
    parts.push_back(output.version);
  } else {
    if (whole && !view.is_dense()) output.version->rows = whole->version->rows;
    output.version->parts = other_fields(output, epoch_);
    place(span, {output.version});
  }
  return work;
}

void Ledger::write(Output& output) {
  output.version = new_version();
  output.version->view = output.view;
  output.version->by_comparison = output.by_comparison;
  output.version->is_type_certain = !output.by_comparison;
  if (output.by_comparison || !output.view.is_dense()) {
    note_what_lies_beneath(output);
    known_bytes_.doubt_numbers(output.view.span());
  } else {
    known_bytes_.forget(output.view.span());
  }
  note_write(output.view.span());
  place(output.view.span(), {output.version});
}

void Ledger::arrive(Range range, Cause cause, const WorkSite& site, Rows rows) {
  known_bytes_.forget(range);
  attribute(range, cause, site, rows);
}

void Ledger::attribute(Range range, Cause cause, const WorkSite& site, Rows rows) {
  const VersionRef version = new_version();
  version->settled = true;
  version->rows = rows;
  version->arrival = std::make_shared<Arrival>(Arrival{cause, site});
  note_write(range);
  place(range, {version});
  if (cause == Cause::unknown || cause == Cause::uninitialised || range.bytes() > kLargestProbe) return;
  if (unprobed_.size() == kMaxUnprobed) unprobed_.pop_front();
  unprobed_.push_back(range);
}

void Ledger::note_deliberate(Range range, const WorkSite& site) {
  for (const Piece& piece : pieces(range)) {
    Version& version = *piece.version;
    if (version.arrival && version.arrival->cause != Cause::uninitialised) continue;
    if (!version.view) {
      attribute(piece.range, Cause::constant, site);
    } else if (!version.fields.empty()) {
      version.arrival = std::make_shared<Arrival>(Arrival{Cause::constant, site});
    }
  }
}

void Ledger::allocate(Range range) {
  if (!fresh_memory_ || is_doubtful(*fresh_memory_)) {
    arrive(range, Cause::uninitialised, {});
    fresh_memory_ = pieces_.find(range.begin)->payload.version;
  }
  known_bytes_.forget(range);
  place(range, {fresh_memory_});
}

void Ledger::clear(Range range) {
  known_bytes_.forget(range);
  const VersionRef version = new_version();
  version->settled = true;
  note_write(range);
  place(range, {version});
}

void Ledger::forget(Range range) {
  known_bytes_.forget(range);
  changes_.note(range);
  pieces_.erase(range);
}

void Ledger::copy(Range source, uint64_t destination) {
  known_bytes_.copy(source, destination);
  const uint64_t distance = destination - source.begin;
  const std::vector<Piece> copied = pieces(source);
  const Range target{destination, destination + source.bytes()};
  if (footprint_) footprint_->note_read(source);
  note_write(target);
  changes_.note(target);
  pieces_.erase(target);
  for (const Piece& piece : copied) {
    place({piece.range.begin + distance, piece.range.end + distance},
          {piece.version, piece.shift + distance});
  }
}

void Ledger::distrust(const WorkSite& culprit) {
  epoch_ = next_epoch();
  unchecked_ = std::make_shared<Arrival>(Arrival{Cause::unknown, culprit});
}

void Ledger::suspect(const WorkSite& launch, std::vector<uint64_t> pointers) {
  distrust(launch);
  if (footprint_) footprint_->has_unchecked_work = true;
  if (launch.left_out) return;
  if (suspects_.size() == kMaxSuspects) suspects_.pop_front();
  suspects_.push_back({epoch_, unchecked_, std::move(pointers)});
}

std::vector<WorkRef> Ledger::probe_arrivals() {
  std::vector<WorkRef> probes;
  for (; !unprobed_.empty(); unprobed_.pop_front()) {
    const Range range = unprobed_.front();
    const auto* entry = pieces_.find(range.begin);
    if (!entry || entry->range != range) continue;
    Version& version = *entry->payload.version;
    if (version.view || version.replayed || !version.arrival || !version.probes.empty() ||
        is_doubtful(version))
      continue;

    const WorkRef& probe = probes.emplace_back(std::make_shared<Work>());
    probe->kind = Work::Kind::discarded;
    for (const DType dtype : {DType::f64, DType::f32, DType::f16}) {
      const uint64_t size = info(dtype).bytes;
      if (range.begin % size != 0 || range.bytes() < size) continue;
      const VersionRef& scanned = version.probes.emplace_back(new_version());
      scanned->view = View::dense(range.begin, dtype, range.bytes() / size);
      probe->outputs.push_back({.view = *scanned->view, .version = scanned});
    }
  }
  return probes;
}

std::vector<Piece> Ledger::pieces(Range range) const {
  std::vector<Piece> found = placements(range);
  for (Piece& piece : found) {
    if (piece.version->replayed) piece.version = in_effect(piece.version);
  }
  return found;
}

std::vector<Piece> Ledger::placements(Range range) const {
  std::vector<Piece> found;
  pieces_.visit(range, [&](Range part, const Placement& placed) {
    found.push_back({part, placed.version, placed.shift});
  });
  return found;
}

void Ledger::coalesce(const std::function<bool(Range)>& is_one_buffer) {
  if (pieces_.size() < coalesce_at_) return;
  std::vector<Piece> run;
  const auto end_run = [&] {
    if (run.size() > 1) place({run.front().range.begin, run.back().range.end}, {joined(run)});
    run.clear();
  };
  for (Piece& piece : placements({0, UINT64_MAX})) {
    const auto continues = [&](const Piece& last) {
      return last.range.end == piece.range.begin && last.version->view->dtype == piece.version->view->dtype &&
             is_doubtful(*last.version) == is_doubtful(*piece.version) &&
             is_one_buffer({run.front().range.begin, piece.range.end});
    };
    const bool is_joinable = may_be_joined(piece);
    if (!run.empty() && !(is_joinable && continues(run.back()))) end_run();
    if (is_joinable) run.push_back(std::move(piece));
  }
  end_run();
  coalesce_at_ = std::max(kFewPieces, 2 * pieces_.size());
}

void Ledger::place(Range range, Placement placement) {
  changes_.note(range);
  pieces_.assign(range, std::move(placement));
}

void Ledger::note_write(Range range) {
  if (footprint_) footprint_->written.assign(range, {});
}

VersionRef Ledger::new_version() const {
  auto version = std::make_shared<Version>();
  version->epoch = epoch_;
  return version;
}

void Ledger::note_what_lies_beneath(Output& output) {
  const Range span = output.view.span();
  if (footprint_) footprint_->note_read(span);
  output.beneath = pieces(span);
  output.version->fields = fields_in_and_beneath(output);
  for (Piece& piece : output.beneath) {
    piece.arrival = arrival_in(piece);
    piece.is_doubtful = is_doubtful(*piece.version);
  }
  if (const Piece* source = likeliest_source(output.beneath, span)) output.version->arrival = source->arrival;
  if (output.beneath.empty()) output.version->arrival = unchecked_;
}

// Null where a scan accounts for every byte.
ArrivalRef Ledger::arrival_in(const Piece& piece) const {
  const Version& version = *piece.version;
  if (!is_doubtful(version) || version.is_unsampled) return version.arrival;
  // A writer whose output has never been scanned is a better lead than a launch that only came later.
  const bool is_unscanned = !version.view || version.epoch == 0;
  if (version.arrival && version.arrival->cause == Cause::unknown && is_unscanned) return version.arrival;
  if (ArrivalRef launch = suspect_for(piece)) return launch;
  // Work that the user left out is far likelier to have filled fresh memory than to have replaced an upload.
  return !version.arrival || version.arrival->cause == Cause::uninitialised ? unchecked_ : version.arrival;
}

// Of the unchecked launches since the piece was written: the first that was pointed at it, or else the last.
ArrivalRef Ledger::suspect_for(const Piece& piece) const {
  const auto points_at_it = [&](uint64_t pointer) {
    return piece.range.begin <= pointer && pointer < piece.range.end;
  };
  for (const Suspect& suspect : suspects_) {
    if (suspect.epoch > piece.version->epoch && std::ranges::any_of(suspect.pointers, points_at_it))
      return suspect.arrival;
  }
  // After a pause, or steps that were passed over, no one launch stands out.
  return !suspects_.empty() && suspects_.back().epoch == epoch_ ? unchecked_ : nullptr;
}

}  // namespace nanwatch
