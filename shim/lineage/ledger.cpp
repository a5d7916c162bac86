#include "lineage/ledger.h"

#include <atomic>

namespace nanwatch {
namespace {

constexpr size_t kMaxParts = 16;

// Unique across ledgers, since the one that a capture uses shares its values with the program's.
uint64_t next_epoch() {
  static std::atomic<uint64_t> epochs{0};
  return ++epochs;
}

View shifted_back(View view, uint64_t shift) {
  view.address -= shift;
  return view;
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

Ledger::Ledger() {
  distrust({});
}

ValueRef Ledger::known(const View& view) {
  const Range span = view.span();
  const auto* entry = pieces_.find(span.begin);
  if (!entry || !entry->range.contains(span)) return nullptr;

  const auto& [value, shift] = entry->payload;
  const View wanted = shifted_back(view, shift);
  const auto describes = [&](const ValueRef& candidate) {
    return candidate->view == wanted && candidate->epoch == epoch_ && !candidate->by_comparison;
  };
  value->was_read = true;
  if (describes(value)) return value;
  const auto part = std::ranges::find_if(value->parts, describes);
  return part == value->parts.end() ? nullptr : *part;
}

WorkRef Ledger::look(const View& view) {
  const Range span = view.span();
  auto work = std::make_shared<Work>();
  work->kind = Work::Kind::look;
  Output& output = work->outputs.emplace_back(Output{.view = view, .value = new_value()});
  output.beneath = pieces(span);
  output.value->view = view;
  output.value->arrival = likeliest_arrival(output.beneath);
  for (const Piece& piece : output.beneath) piece.value->was_read = true;

  // A view into one scanned value is kept beside it, so that the whole stays known as well.
  const Piece* whole = output.beneath.size() == 1 ? output.beneath.data() : nullptr;
  if (whole && whole->range == span && whole->shift == 0 && whole->value->view &&
      *whole->value->view != view) {
    std::vector<ValueRef>& parts = whole->value->parts;
    if (parts.size() == kMaxParts) parts.erase(parts.begin());
    parts.push_back(output.value);
  } else {
    if (whole && !view.is_dense()) output.value->rows = whole->value->rows;
    pieces_.assign(span, {output.value});
  }
  return work;
}

void Ledger::write(Output& output) {
  output.value = new_value();
  output.value->view = output.view;
  output.value->by_comparison = output.by_comparison;
  const Range span = output.view.span();
  if (output.by_comparison || !output.view.is_dense()) {
    output.beneath = pieces(span);
    output.value->arrival = likeliest_arrival(output.beneath);
  }
  pieces_.assign(span, {output.value});
}

void Ledger::arrive(Range range, Cause cause, const Label& label, Rows rows) {
  const ValueRef value = new_value();
  value->settled = true;
  value->rows = rows;
  value->arrival = std::make_shared<Arrival>(Arrival{cause, label, epoch_});
  pieces_.assign(range, {value});
}

void Ledger::allocate(Range range) {
  if (!fresh_memory_ || is_doubtful(*fresh_memory_)) {
    arrive(range, Cause::uninitialised, {});
    fresh_memory_ = pieces_.find(range.begin)->payload.value;
  }
  pieces_.assign(range, {fresh_memory_});
}

void Ledger::clear(Range range) {
  const ValueRef value = new_value();
  value->settled = true;
  pieces_.assign(range, {value});
}

void Ledger::copy(Range source, uint64_t destination) {
  const uint64_t distance = destination - source.begin;
  const std::vector<Piece> copied = pieces(source);
  pieces_.erase({destination, destination + source.bytes()});
  for (const Piece& piece : copied) {
    pieces_.assign({piece.range.begin + distance, piece.range.end + distance},
                   {piece.value, piece.shift + distance});
  }
}

void Ledger::distrust(const Label& culprit) {
  epoch_ = next_epoch();
  unchecked_ = std::make_shared<Arrival>(Arrival{Cause::unknown, culprit, epoch_});
}

std::vector<Piece> Ledger::pieces(Range range) const {
  std::vector<Piece> found;
  pieces_.visit(
      range, [&](Range part, const Holder& holder) { found.push_back({part, holder.value, holder.shift}); });
  return found;
}

ValueRef Ledger::new_value() const {
  auto value = std::make_shared<Value>();
  value->epoch = epoch_;
  return value;
}

// Null where a scan accounts for every byte.
ArrivalRef Ledger::arrival_in(const Piece& piece) const {
  const ArrivalRef& arrival = piece.value->arrival;
  if (!arrival) return is_doubtful(*piece.value) ? unchecked_ : nullptr;
  // Unchecked work is far likelier to have filled fresh memory than to have replaced an upload.
  if (arrival->cause == Cause::uninitialised && arrival->epoch != epoch_) return unchecked_;
  return arrival;
}

ArrivalRef Ledger::likeliest_arrival(const std::vector<Piece>& pieces) const {
  ArrivalRef best;
  for (const Piece& piece : pieces) {
    const ArrivalRef arrival = arrival_in(piece);
    if (arrival && (!best || likelihood(*arrival) > likelihood(*best))) best = arrival;
  }
  return pieces.empty() ? unchecked_ : best;
}

}  // namespace nanwatch
