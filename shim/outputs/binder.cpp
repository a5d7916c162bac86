#include "outputs/binder.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <set>

namespace nanwatch::outputs {
namespace {

using Content = Access::Content;

// Past these, boxes are no longer cut and bounds grow loose. Work is counted in terms and sites evaluated.
constexpr uint64_t kMaxBoxes = 256;
constexpr uint64_t kMaxChannelWork = 12'000;
constexpr uint64_t kMaxLaunchWork = 30'000;
constexpr uint64_t kMaxTableBoxes = 4096;

constexpr int64_t kMaxSlack = int64_t{1} << 30;  // any more means an index that nothing is known about
constexpr Wide kMaxOffset = Wide{1} << 40;
constexpr size_t kMaxMerged = 64;

uint64_t read_bits(std::span<const std::byte> arguments, size_t offset, size_t bytes) {
  uint64_t bits = 0;
  if (offset + bytes <= arguments.size()) std::memcpy(&bits, arguments.data() + offset, bytes);
  return bits;
}

void add_constants(Access::Constants& constants, Access::Constants more) {
  constants.nan |= more.nan;
  constants.pos_inf |= more.pos_inf;
  constants.neg_inf |= more.neg_inf;
}

Access::Constants as_constants(FloatClass found, bool negated) {
  const bool positive = found == FloatClass::positive_infinity;
  const bool negative = found == FloatClass::negative_infinity;
  return {found == FloatClass::nan, negated ? negative : positive, negated ? positive : negative};
}

Content content_of(Typing::Kind kind) {
  switch (kind) {
    case Typing::Kind::floats:
      return Content::floats;
    case Typing::Kind::moved:
      return Content::moved;
    case Typing::Kind::unknown:
      return Content::unknown;
    default:
      return Content::integers;
  }
}

// Merges two accesses through a pointer that is passed twice. False if they differ in more than range.
bool merge(Access& into, const Access& other) {
  if (into.pointer != other.pointer || into.is_write != other.is_write || into.content != other.content ||
      into.dtype != other.dtype) {
    return false;
  }
  const uint64_t begin = std::min(into.begin, other.begin);
  const uint64_t end = std::max(into.begin + into.bytes, other.begin + other.bytes);
  const bool is_bounded = into.bytes != 0 && other.bytes != 0;
  const auto is_all = [&](const Access& access) { return access.exact && access.bytes == end - begin; };
  const bool join_up = into.exact && other.exact && end - begin <= into.bytes + other.bytes;
  into.exact = is_bounded && (is_all(into) || is_all(other) || join_up);
  into.begin = begin;
  into.bytes = is_bounded ? end - begin : 0;
  add_constants(into.constants, other.constants);
  return true;
}

}  // namespace

Binder::Binder(AccessPlan plan, uint32_t argument_bytes)
    : plan_(std::move(plan)), argument_bytes_(argument_bytes), evaluator_(plan_.formula) {
  plan_.formula.terms.seal();
  find_inputs();
}

void Binder::find_inputs() {
  const Graph& terms = plan_.formula.terms;
  bool reads_anywhere = false;
  for (NodeId id = 1; id < terms.size(); ++id) {
    const Node term = terms[id];
    if (term.op == Op::parameter && term.bits < argument_bytes_) {
      inputs_.push_back({static_cast<uint32_t>(term.bits), term.width / 8U});
    }
    reads_anywhere = reads_anywhere || term.op == Op::parameter_at;
  }
  if (reads_anywhere) {
    inputs_.clear();
    for (uint32_t at = 0; at < argument_bytes_; at += 8)
      inputs_.push_back({at, std::min(8U, argument_bytes_ - at)});
  }
  std::set<std::pair<uint32_t, DType>> seen;
  for (const Channel& channel : plan_.channels) {
    for (const PlannedSite& site : channel.sites) {
      for (const Fill& fill : site.fills) {
        if (fill.literal == FloatClass::finite && seen.emplace(fill.offset, fill.dtype).second)
          passed_fills_.push_back(fill);
      }
    }
  }
}

FloatClass Binder::class_of(const Fill& fill) const {
  if (fill.literal != FloatClass::finite) return fill.literal;
  return classify_float(read_bits(arguments_, fill.offset, info(fill.dtype).bytes), fill.dtype);
}

void Binder::make_key(const LaunchShape& shape) {
  key_.clear();
  for (int axis = 0; axis < 3; ++axis) key_.push_back(uint64_t{shape.grid[axis]} << 32 | shape.block[axis]);
  for (const Parameter& input : inputs_) key_.push_back(read_bits(arguments_, input.offset, input.bytes));
  for (const Fill& fill : passed_fills_) key_.push_back(static_cast<uint64_t>(class_of(fill)));
}

void Binder::add_slots(const Channel& channel, const Affine& slot, Piece piece) {
  const auto fits = [&](Wide offset) { return offset >= 0 && offset + 8 <= argument_bytes_; };
  if (const auto offset = slot.constant()) {
    piece.slot = *offset;
    if (fits(*offset)) pieces_.push_back(piece);
    return;
  }
  // Any row that the index can reach may be used.
  const Interval<Wide> range = slot.range(evaluator_.box());
  int64_t stride = slot.slack != 0 ? channel.row_bytes : 0;
  for (const int64_t factor : slot.factors) stride = std::gcd(stride, factor);
  if (!slot.is_known || stride < 8 || !fits(range.low) || !fits(range.high)) return;
  piece.is_certain = false;
  for (Wide offset = range.low; offset <= range.high; offset += stride) {
    piece.slot = offset;
    pieces_.push_back(piece);
  }
}

// Unless `in_detail`, it finds only which pointer the site uses, and no range.
void Binder::visit(const Channel& channel, const PlannedSite& site, bool in_detail) {
  const Truth rounds = evaluator_.enter(site.loop);
  if (rounds == Truth::no) return;
  const Truth runs = in_detail ? evaluator_.truth(site.guard) : Truth::maybe;
  if (runs == Truth::no || (site.only_covers && runs != Truth::yes)) return;
  const Affine slot = evaluator_.single_value(channel.slot);
  const Affine offset = in_detail ? evaluator_.value(site.offset) : Affine::unknown();
  Piece piece{.site = &site};
  for (const Fill& fill : site.fills) {
    const FloatClass found = class_of(fill);
    if (found == FloatClass::finite || evaluator_.truth(fill.condition) == Truth::no) continue;
    add_constants(piece.constants, as_constants(found, fill.negated));
  }
  if (evaluator_.cut()) return;

  const Interval<Wide> range = offset.range(evaluator_.box());
  piece.is_bounded = offset.is_known && site.bytes != 0 && offset.slack < kMaxSlack &&
                     range.low > -kMaxOffset && range.high < kMaxOffset;
  if (piece.is_bounded) {
    piece.begin = range.low;
    piece.end = range.high + site.bytes;
    piece.is_certain = rounds == Truth::yes && runs == Truth::yes && offset.is_exact() && !site.may_skip;
  }
  if (piece.is_certain) piece.lattice = lattice_of(offset, site.bytes, evaluator_.box());
  add_slots(channel, slot, piece);
}

// Visits the sites from the task's first on, until one needs the box cut. Each half becomes a task.
void Binder::run(const Channel& channel, Task task, bool may_cut, bool in_detail) {
  evaluator_.begin_box(task.box, may_cut);
  for (; task.first_site < channel.sites.size(); ++task.first_site) {
    visit(channel, channel.sites[task.first_site], in_detail);
    if (const auto cut = evaluator_.cut()) {
      tasks_.insert(tasks_.end(), 2, task);
      tasks_[tasks_.size() - 2].box[cut->axis].high = cut->first_above - 1;
      tasks_.back().box[cut->axis].low = cut->first_above;
      return;
    }
  }
}

void Binder::explore(const Channel& channel, const LaunchShape& shape) {
  Task launch;
  launch.box.fill({0, kEndless});
  for (int axis = 0; axis < 3; ++axis) {
    launch.box[kThreadIndex + axis].high = shape.block[axis] - 1;
    launch.box[kBlockIndex + axis].high = shape.grid[axis] - 1;
  }
  // The uncut launch shows what a box costs, and so how many can be afforded.
  const uint64_t spent = evaluator_.work();
  const uint64_t allowance = std::min(kMaxChannelWork, kMaxLaunchWork - std::min(spent, kMaxLaunchWork));
  pieces_.clear();
  run(channel, launch, false, true);
  const uint64_t box_cost = evaluator_.work() - spent + channel.sites.size() + 1;
  // Half of the tasks end at a cut, which costs little.
  const uint64_t max_tasks =
      channel.is_table ? kMaxTableBoxes : std::min(kMaxBoxes, 2 * allowance / box_cost);
  if (max_tasks < 2 || (!channel.is_table && std::ranges::all_of(pieces_, &Piece::is_certain))) return;

  // Breadth first, so that when the allowance runs out the cuts that matter most have been made.
  pieces_.clear();
  tasks_.assign(1, launch);
  for (size_t next = 0; next < tasks_.size(); ++next) {
    const bool in_detail = !channel.is_table || evaluator_.work() < kMaxLaunchWork;
    run(channel, tasks_[next], tasks_.size() < max_tasks, in_detail);
  }
}

Binder::Extent Binder::summarise(const Channel& channel, std::span<const Piece> pieces) {
  Access access{.is_write = channel.is_write, .argument = channel.argument};
  Typing typing;
  bool is_bounded = true;
  int64_t begin = INT64_MAX;
  int64_t end = INT64_MIN;
  lattices_.clear();
  for (const Piece& piece : pieces) {
    if (piece.is_certain) lattices_.push_back(piece.lattice);
    typing = combined(typing, piece.site->typing);
    add_constants(access.constants, piece.constants);
    is_bounded = is_bounded && piece.is_bounded;
    begin = std::min(begin, piece.begin);
    end = std::max(end, piece.end);
  }
  access.begin = begin;
  access.bytes = is_bounded ? end - begin : 0;
  access.exact = is_bounded && covers(lattices_, begin, end);

  const bool has_other_fields = channel.holds_records || (channel.may_hold_records && !access.exact);
  access.content =
      typing.kind == Typing::Kind::floats && has_other_fields ? Content::unknown : content_of(typing.kind);
  if (access.content == Content::floats) {
    const bool has_whole_elements = (access.begin | access.bytes) % info(typing.dtype).bytes == 0;
    access.dtype = has_whole_elements ? typing.dtype : component_of(typing.dtype);
  }
  return {pieces[0].slot, access};
}

const std::vector<Binder::Extent>& Binder::extents_for(const LaunchShape& shape) {
  make_key(shape);
  for (const Remembered& remembered : remembered_) {
    if (remembered.key == key_) return remembered.extents;
  }
  Remembered& fresh = remembered_[oldest_++ % kRemembered];
  fresh.key.clear();
  fresh.extents.clear();
  evaluator_.begin_launch(arguments_, shape);
  for (const Channel& channel : plan_.channels) {
    explore(channel, shape);
    if (channel.is_table) std::ranges::sort(pieces_, {}, &Piece::slot);
    for (auto first = pieces_.begin(); first != pieces_.end();) {
      const auto last =
          std::find_if(first, pieces_.end(), [&](const Piece& piece) { return piece.slot != first->slot; });
      fresh.extents.push_back(summarise(channel, {first, last}));
      first = last;
    }
  }
  fresh.key = key_;
  // So that the next new shape allocates nothing.
  for (Remembered& remembered : remembered_) {
    remembered.key.reserve(key_.size());
    remembered.extents.reserve(std::max(fresh.extents.size(), plan_.channels.size()));
  }
  return fresh.extents;
}

void Binder::bind(std::span<const std::byte> arguments, const LaunchShape& shape,
                  std::vector<Access>& accesses) {
  const bool is_empty = std::ranges::count(shape.grid, 0U) != 0 || std::ranges::count(shape.block, 0U) != 0;
  if (is_empty || arguments.size() < argument_bytes_) return;
  const std::lock_guard lock(mutex_);
  arguments_ = arguments.first(argument_bytes_);
  for (const Extent& extent : extents_for(shape)) {
    Access access = extent.access;
    access.pointer = read_bits(arguments_, extent.slot, 8);
    access.begin += access.pointer;
    if (access.pointer == 0) continue;
    const auto recent = std::span(accesses).last(std::min(accesses.size(), kMaxMerged));
    if (std::ranges::none_of(recent, [&](Access& other) { return merge(other, access); }))
      accesses.push_back(access);
  }
}

}  // namespace nanwatch::outputs
