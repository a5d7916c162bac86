#include "watch/transfers.h"

#include "report/words.h"
#include "watch/failed_calls.h"
#include "watch/operation.h"
#include "watch/results.h"
#include "watch/session.h"

namespace nanwatch {
namespace {

// A pitched copy between devices is followed row by row, up to this many.
constexpr uint64_t kMaxRowsFollowed = 4096;

enum class Place : uint8_t { pageable, pinned, device };

Place place_of(Session& session, Area area) {
  const std::lock_guard lock(session.mutex);
  const auto* allocation = session.allocations.find(area.address);
  if (!allocation) return Place::pageable;
  return allocation->payload.kind == Allocation::Kind::pinned ? Place::pinned : Place::device;
}

bool has_gaps(const Transfer& transfer, Area area) {
  return transfer.height > 1 && area.pitch > transfer.width;
}

Range span_of(const Transfer& transfer, Area area) {
  return {area.address, area.address + (transfer.height - 1) * area.pitch + transfer.width};
}

Rows rows_of(const Transfer& transfer, Area area) {
  return has_gaps(transfer, area) ? Rows{transfer.width, area.pitch} : Rows{};
}

WorkSite site_of(Call& call, const Queue& queue) {
  return site_of_call(call, queue.device());
}

// The elements of a typed value that a copy takes, if it takes any.
std::optional<View> copied_elements(const Piece& piece, const Transfer& transfer) {
  View whole = *piece.version->view;
  whole.address += piece.shift;
  const int64_t size = info(whole.dtype).bytes;
  if (has_gaps(transfer, transfer.source)) {
    if (transfer.source.pitch % size != 0 || (transfer.source.address - whole.address) % size != 0)
      return std::nullopt;
    const int64_t sizes[] = {static_cast<int64_t>(transfer.height),
                             static_cast<int64_t>(transfer.width) / size};
    const int64_t strides[] = {static_cast<int64_t>(transfer.source.pitch) / size, 1};
    return View::strided(transfer.source.address, whole.dtype, sizes, strides);
  }
  if (piece.range == whole.span()) return whole;
  const uint64_t first = piece.range.begin + (whole.address - piece.range.begin) % size;
  return first < piece.range.end
             ? std::optional(View::dense(first, whole.dtype, (piece.range.end - first) / size))
             : std::nullopt;
}

// Whether a buffer of its own has been nothing but floats. In a pool, types come and go unseen.
bool is_a_float_buffer(const Session& session, const Piece& piece) {
  const auto* allocation = session.allocations.find(piece.range.begin);
  return piece.version->is_type_certain && piece.version->view->is_dense() && allocation &&
         allocation->range.bytes() == piece.version->view->span().bytes();
}

// A copy moves bytes, so they are read as whatever was last written there.
std::vector<Input> assumed_sources(Session& session, const Queue& queue, const Transfer& transfer) {
  const std::lock_guard lock(session.mutex);
  const Ledger& ledger = ledger_of(session, queue);
  std::vector<Input> sources;
  for (const Piece& piece : ledger.pieces(span_of(transfer, transfer.source))) {
    const Version& version = *piece.version;
    const bool is_clean = version.settled && version.taints.empty() && version.older.empty() &&
                          !queue.capture && session.is_checking_all() && !ledger.is_doubtful(version);
    if (!version.view || is_clean) continue;
    const std::optional<View> view = copied_elements(piece, transfer);
    if (view && view->numel() > 0)
      sources.push_back({.view = *view, .is_type_assumed = !is_a_float_buffer(session, piece)});
    if (has_gaps(transfer, transfer.source)) break;
  }
  return sources;
}

void check_download(Call& call, const Queue& queue, const Transfer& transfer) {
  Session& session = call.session;
  session.distrust_between_samples();
  Framework* const framework = ThreadActivity::current().framework;
  const Framework::Source typed =
      framework ? framework->source_of(span_of(transfer, transfer.source)) : Framework::Source{};
  std::vector<Input> sources;
  if (typed.floats) sources.push_back(*typed.floats);
  if (!typed.is_known) sources = assumed_sources(session, queue, transfer);
  if (sources.empty() && !queue.capture) return;

  Check check(session, queue, site_of(call, queue));
  check.work().kind = Work::Kind::download;
  check.work().inputs = std::move(sources);
  check.start();
  check.finish();
}

void book_device_copy(Call& call, const Queue& queue, const Transfer& transfer) {
  if (transfer.height > kMaxRowsFollowed) {
    const WorkSite site = site_of(call, queue);
    return book(call.session, queue, [=](Ledger& ledger) {
      ledger.arrive(span_of(transfer, transfer.destination), Cause::unknown, site,
                    rows_of(transfer, transfer.destination));
    });
  }
  book(call.session, queue, [transfer](Ledger& ledger) {
    for (uint64_t row = 0; row < transfer.height; ++row) {
      const uint64_t source = transfer.source.address + row * transfer.source.pitch;
      ledger.copy({source, source + transfer.width},
                  transfer.destination.address + row * transfer.destination.pitch);
    }
  });
}

void book_upload(Call& call, const Queue& queue, const Transfer& transfer) {
  const WorkSite site = site_of(call, queue);
  const Cause cause = transfer.source.address ? Cause::input : Cause::unknown;
  book(call.session, queue, [=](Ledger& ledger) {
    ledger.arrive(span_of(transfer, transfer.destination), cause, site,
                  rows_of(transfer, transfer.destination));
  });
}

void note_upload(Session& session, const Transfer& transfer) {
  const WorkSite site = site_here(session, 0);
  const std::lock_guard lock(session.mutex);
  session.uploads.note({site.stack, transfer.width * transfer.height, site.step});
}

// The commonest mistake is a size that runs past the end of an allocation.
Diagnosis diagnose(Session& session, const Transfer& transfer) {
  Diagnosis diagnosis{{exact_bytes(transfer.width * transfer.height)}};
  const std::lock_guard lock(session.mutex);
  for (const auto& [name, area] :
       {std::pair("destination", transfer.destination), std::pair("source", transfer.source)}) {
    const auto* allocation = session.allocations.find(area.address);
    if (allocation && span_of(transfer, area).end > allocation->range.end)
      diagnosis.cause = std::string("the ") + name + " has only " +
                        exact_bytes(allocation->range.end - area.address) + " before its allocation ends";
  }
  return diagnosis;
}

// Rows that touch are one run of bytes.
Transfer simplified(Transfer transfer) {
  if (has_gaps(transfer, transfer.source) || has_gaps(transfer, transfer.destination)) return transfer;
  return {{transfer.destination.address}, {transfer.source.address}, transfer.width * transfer.height};
}

struct Destination {
  Queue queue;
  bool is_scanned = false;

  Destination(Call& call, CUstream stream) {
    if (!call.is_only_observed) queue = queue_for(call.session, stream).value_or(Queue{});
    is_scanned = queue.context && queue.context->can_scan && (call.session.is_checking() || queue.capture);
  }

  // A copy to another device cannot be scanned from here, and is followed in the ledger instead.
  bool is_in_reach(Session& session, Range written) const {
    const std::lock_guard lock(session.mutex);
    return session.allocations.is_readable(written, queue.context->reader());
  }

  // Whether an operation answers for a write that is about to be enqueued.
  bool is_claimed(Call& call, Range written) const {
    Session& session = call.session;
    Operation* const operation =
        is_scanned && is_in_reach(session, written) ? ThreadActivity::current().operation() : nullptr;
    const bool claims = operation && !operation->copies_untyped_bytes() &&
                        (session.is_checking_all() || queue.capture || operation->is_escape_point());
    if (claims) {
      operation->on_device_work(session, queue);
    } else {
      session.batch.make_way_for(call);
    }
    return claims;
  }
};

}  // namespace

void watch_copies(Call& call, std::span<const Transfer> transfers, CUstream stream, bool is_blocking) {
  Session& session = call.session;
  const Destination work(call, stream);
  const uint64_t time = time_now(session);
  bool is_download = false;
  std::vector<Transfer> writes;
  for (const Transfer& given : transfers) {
    const Transfer transfer = simplified(given);
    if (transfer.width == 0 || transfer.height == 0) continue;
    const Place destination = place_of(session, transfer.destination);
    if (destination == Place::device) {
      if (place_of(session, transfer.source) != Place::device) note_upload(session, transfer);
      if (!work.is_claimed(call, span_of(transfer, transfer.destination))) writes.push_back(transfer);
    } else if (transfer.destination.address) {
      if (work.is_scanned && place_of(session, transfer.source) == Place::device)
        check_download(call, work.queue, transfer);
      is_download |= place_of(session, transfer.source) == Place::device;
      // A copy to pageable memory is complete when it returns, whatever its name says.
      is_blocking |= destination == Place::pageable && !work.queue.capture;
    }
  }

  if (is_blocking && is_download && !call.is_only_observed) session.batch.flush(session);
  if (call.succeeds()) {
    for (const Transfer& transfer : writes) {
      (place_of(session, transfer.source) == Place::device ? book_device_copy : book_upload)(call, work.queue,
                                                                                             transfer);
    }
  }
  if (!transfers.empty()) report_if_rejected(call, {}, [&] { return diagnose(session, transfers.front()); });
  if (!is_blocking || call.is_only_observed) return;
  if (call.succeeds() && is_download) note_finished(session, work.queue.key(), time);
  on_work_done(call);
}

void watch_opaque_copy(Call& call, CUstream stream) {
  const Destination work(call, stream);
  call.session.batch.make_way_for(call);
  const WorkSite site = site_of(call, work.queue);
  book(call.session, work.queue, [site](Ledger& ledger) { ledger.suspect(site); });
}

void watch_memset(Call& call, const Transfer& transfer, uint32_t pattern, CUstream stream) {
  const Destination work(call, stream);
  if (transfer.width == 0 || transfer.height == 0) return;
  const Range range = span_of(transfer, transfer.destination);
  const bool is_claimed = work.is_claimed(call, range);
  report_if_rejected(call, {}, [&] { return diagnose(call.session, transfer); });
  if (is_claimed || !call.succeeds()) return;
  if (pattern == 0 && !has_gaps(transfer, transfer.destination)) {
    return book(call.session, work.queue, [range](Ledger& ledger) { ledger.clear(range); });
  }
  // All ones is how programs poison memory that must not be read.
  const Cause cause = pattern == ~uint32_t{0} ? Cause::uninitialised : Cause::constant;
  const WorkSite site = site_of(call, work.queue);
  book(call.session, work.queue,
       [=](Ledger& ledger) { ledger.arrive(range, cause, site, rows_of(transfer, transfer.destination)); });
}

}  // namespace nanwatch
