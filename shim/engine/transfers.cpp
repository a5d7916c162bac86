#include "engine/transfers.h"

#include "engine/internal/tracker.h"
#include "memory/host_scan.h"

namespace nanwatch {
namespace {

// The elements of a typed version that a copy takes, if it takes any.
std::optional<View> copied_elements(const Piece& piece, const Transfer& transfer) {
  View whole = *piece.version->view;
  whole.address += piece.shift;
  const int64_t size = info(whole.dtype).bytes;
  if (transfer.has_padding(transfer.source)) {
    if (transfer.source.pitch % size != 0 || (transfer.source.address - whole.address) % size != 0)
      return std::nullopt;
    const int64_t sizes[] = {static_cast<int64_t>(transfer.height),
                             static_cast<int64_t>(transfer.width) / size};
    const int64_t strides[] = {static_cast<int64_t>(transfer.source.pitch) / size, 1};
    return View::strided(transfer.source.address, whole.dtype, sizes, strides);
  }
  // The gaps of a strided write may hold what was written before it.
  if (piece.range == whole.span() && whole.is_dense()) return whole;
  const uint64_t first = piece.range.begin + (whole.address - piece.range.begin) % size;
  return first < piece.range.end
             ? std::optional(View::dense(first, whole.dtype, (piece.range.end - first) / size))
             : std::nullopt;
}

// Whether a buffer of its own has been nothing but floats. In a pool, types come and go unseen.
bool is_a_float_buffer(const Allocations& allocations, const Piece& piece) {
  const auto* allocation = allocations.find(piece.range.begin);
  return piece.version->is_type_certain && piece.version->view->is_dense() && allocation &&
         allocation->range.bytes() == piece.version->view->span().bytes();
}

}  // namespace

void Transfers::note_copy(const StreamRef& stream, const Transfer& transfer) {
  const auto tables = tracker_.lock();
  const auto* const allocation = tables->allocations.find(transfer.source.address);
  const bool may_have_changed = allocation && allocation->payload.is_written_unseen();
  tables->change_ledger(stream, [transfer, may_have_changed](Ledger& ledger) {
    for (uint64_t row = 0; row < transfer.height; ++row) {
      const uint64_t source = transfer.source.address + row * transfer.source.pitch;
      ledger.copy({source, source + transfer.width},
                  transfer.destination.address + row * transfer.destination.pitch);
    }
    if (may_have_changed) ledger.known_bytes().doubt(transfer.span_of(transfer.destination));
  });
}

void Transfers::note_arrival(const StreamRef& stream, const Transfer& transfer, Cause cause,
                             const WorkSite& site) {
  const Area target = transfer.destination;
  const Rows rows = transfer.has_padding(target) ? Rows{transfer.width, target.pitch} : Rows{};
  tracker_.lock()->change_ledger(stream, [=, range = transfer.span_of(target)](Ledger& ledger) {
    ledger.arrive(range, cause, site, rows);
  });
}

void Transfers::note_zeros(const StreamRef& stream, Range range) {
  tracker_.lock()->change_ledger(stream, [range](Ledger& ledger) { ledger.clear(range); });
}

void Transfers::note_unknown_write(const StreamRef& stream, const WorkSite& site) {
  tracker_.lock()->change_ledger(stream, [site](Ledger& ledger) { ledger.suspect(site); });
}

// The work is judged once more, now with that output, and so is a download of it.
void Transfers::note_returned(const Work& work, const View& result) {
  const Stats stats = scan_on_host(result);
  const auto version = std::make_shared<Version>(Version{.view = result, .is_type_certain = true});
  const auto tables = tracker_.lock();
  const auto computed = std::make_shared<Work>(work);
  computed->launches = 0;
  computed->outputs = {{.view = result, .shape = Shape::of({}, {}), .version = version}};
  tables->judge.submit(computed);
  tables->judge.deliver(computed, 0, stats);
  const auto download = std::make_shared<Work>(Work{Work::Kind::download, work.site});
  download->inputs.push_back({.view = result, .version = version});
  tables->judge.submit(download);
  tables->judge.run();
}

void Transfers::count_upload(const WorkSite& site, uint64_t bytes) {
  tracker_.lock()->uploads.note({site.stack, bytes, site.step});
}

std::vector<Input> Transfers::assumed_sources(const StreamRef& stream, const Transfer& transfer) const {
  const auto tables = tracker_.lock();
  const Ledger& ledger = tables->ledger_of(stream);
  std::vector<Input> sources;
  for (const Piece& piece : ledger.pieces(transfer.span_of(transfer.source))) {
    const Version& version = *piece.version;
    const bool is_clean = version.settled && version.taints.empty() && version.older.empty() &&
                          !stream.is_capturing() && tables->steps.is_checking() &&
                          (!version.is_unsampled || version.stats) && !ledger.is_doubtful(version);
    if (!version.view || is_clean) continue;
    // The integers between the fields of a struct may read as NaN.
    if (!version.fields.empty() && !transfer.has_padding(transfer.source)) {
      for (const Field& field : version.fields) {
        for (const View& view : Field{field.stripes.shifted(piece.shift), field.dtype}.views_in(piece.range))
          sources.push_back({.view = view, .is_type_assumed = true});
      }
      continue;
    }
    const std::optional<View> view = copied_elements(piece, transfer);
    if (view && view->numel() > 0)
      sources.push_back({.view = *view, .is_type_assumed = !is_a_float_buffer(tables->allocations, piece)});
    if (transfer.has_padding(transfer.source)) break;
  }
  return sources;
}

void Transfers::count_unchecked_download(const Transfer& transfer) {
  if (!assumed_sources({}, transfer).empty()) ++tracker_.lock()->coverage.unchecked_uses;
}

}  // namespace nanwatch
