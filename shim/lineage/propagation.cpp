#include "lineage/propagation.h"

#include <algorithm>

#include "lineage/fused_operators.h"
#include "lineage/inheritance.h"
#include "lineage/ledger.h"
#include "lineage/reason.h"
#include "lineage/suspects.h"
#include "lineage/zeros.h"

namespace nanwatch {
namespace {

using Family = Traits::Family;

constexpr Kinds kNan{.nan = true};
constexpr Kinds kInf{.pos_inf = true, .neg_inf = true};
constexpr size_t kHopsNamed = 3;

Range bad_range(const View& view, const Stats& stats) {
  // Elements of a view that overlaps itself are not in order of address.
  if (!view.is_dense() && Stripes::of(view).are_all()) return view.span();
  return {view.address_of(stats.first_bad), view.address_of(stats.last_bad) + info(view.dtype).bytes};
}

// The taints of what lay beneath an output, at the output's addresses.
std::vector<Taint> taints_beneath(const Output& output, bool skip_same_view) {
  std::vector<Taint> found;
  for (const Piece& piece : output.beneath) {
    const auto take = [&](const std::vector<Taint>& taints) {
      for (Taint taint : taints) {
        taint.range =
            Range{taint.range.begin + piece.shift, taint.range.end + piece.shift}.within(piece.range);
        taint.stripes = taint.stripes.shifted(piece.shift);
        if (!taint.range.empty()) add_taint(found, taint);
      }
    };
    if (!skip_same_view || piece.version->view != output.view) take(piece.version->taints);
    take(piece.version->older);
  }
  return found;
}

// Whether a taint from beneath a view lies wholly in its elements, and not in its gaps.
bool is_covered_by(const View& view, const Taint& taint) {
  const Stripes stripes = Stripes::of(view);
  return view.is_dense() || (!stripes.are_all() && stripes.contain(taint.stripes));
}

// What an output leaves standing: the gaps of a strided view, or what a kernel did not change.
std::vector<Taint> surviving_taints(const Output& output) {
  const std::optional<Stats>& stats = output.version->stats;
  std::vector<Taint> taints = taints_beneath(output, !output.by_comparison);
  const bool has_none_left = stats && stats->num_stale + stats->num_undecided == 0;
  std::erase_if(taints, [&](const Taint& taint) {
    return is_covered_by(output.view, taint) &&
           (!output.by_comparison || (has_none_left && taint.birth->output.view.dtype == output.view.dtype));
  });
  return taints;
}

// Memory in which a kernel replaced non-finite elements with finite ones was its output, not its input.
bool was_overwritten(const Input& input, const Work& work) {
  const std::optional<Stats>& before = input.version->stats;
  if (!input.may_be_output || !before) return false;
  const auto non_finite = [](const Stats& stats) {
    return stats.num_nan + stats.num_inf() + stats.num_stale;
  };
  return std::ranges::any_of(work.outputs, [&](const Output& output) {
    const std::optional<Stats>& after = output.version->stats;
    return after && output.view.span().contains(input.view.span()) &&
           non_finite(*after) < non_finite(*before);
  });
}

// A pointwise operator keeps elements in their places, so one that is finite there has dropped these.
bool was_dropped(const Input& input, const Output& output, const Work& work) {
  const std::optional<Stats>& before = input.version->stats;
  const Stats& after = *output.version->stats;
  return work.traits.is_pointwise && before && !before->finite() && input.shape.known &&
         input.shape == output.shape && input.view.is_dense() &&
         (before->last_bad < after.first_bad || before->first_bad > after.last_bad);
}

// An input that was left unscanned may hold whatever it was made from. That is no ground for a rule.
std::vector<Taint> possible_taints_of(const Input& input) {
  std::vector<Taint> taints = taints_of(input);
  if (input.version->is_thinned && !input.version->is_checked()) {
    for (const Taint& taint : input.version->older) add_taint(taints, taint);
  }
  return taints;
}

// For an output that could not be scanned. Its next reader's scan shows which of these got through.
void pass_on_unseen(const Work& work, const Output& output) {
  for (const Input& input : work.inputs) {
    if (!share_a_lane(input, output)) continue;
    for (Taint taint : possible_taints_of(input)) {
      taint.range = output.view.span();
      taint.stripes = Stripes::of(output.view);
      ++taint.hops;
      add_taint(output.version->older, taint);
    }
  }
}

// Whether bytes of no known type held a NaN or an Inf before unchecked work could write there.
bool was_probed_non_finite(const Version& version, DType dtype) {
  // What is not finite as bf16 is not as fp16 either, so one probe serves both.
  const uint32_t part_bytes = info(dtype).bytes / (dtype >= DType::c128 ? 2 : 1);
  return std::ranges::any_of(version.probes, [&](const VersionRef& probe) {
    return info(probe->view->dtype).bytes == part_bytes && probe->stats && !probe->stats->finite();
  });
}

bool is_only_possible(const Output& scanned) {
  return std::ranges::all_of(scanned.beneath, [](const Piece& piece) {
    return piece.version->is_unsampled && !piece.version->is_checked();
  });
}

// The explanation for non-finite elements in a range of a scanned input that no taint accounts for.
Arrival arrival_within(const Output& scanned, Range range) {
  for (const Piece& piece : scanned.beneath) {
    if (piece.range.overlaps(range) && was_probed_non_finite(*piece.version, scanned.view.dtype))
      return *piece.version->arrival;
  }
  if (const Piece* source = likeliest_source(scanned.beneath, range)) return *source->arrival;
  // With no arrival every byte was scanned clean, so these are the same bits read as another type.
  return scanned.version->arrival ? *scanned.version->arrival : Arrival{Cause::unknown};
}

class Propagation {
 public:
  Propagation(const Work& work, int output_number, const std::vector<Magnitude>& history)
      : work_(work),
        output_(work.outputs[output_number]),
        number_(output_number),
        history_(history),
        stats_(*output_.version->stats),
        present_(Kinds::of(stats_)) {
    for (const Input& input : work.inputs) {
      if (!share_a_lane(input, output_) || was_overwritten(input, work)) continue;
      inputs_.push_back(&input);
      if (was_dropped(input, output_, work)) continue;
      for (const Taint& taint : possible_taints_of(input)) {
        // Integers that read as NaN must not hide a birth.
        const Cause cause = taint.birth->cause;
        if (input.is_type_assumed && cause != Cause::computed && cause != Cause::unknown) continue;
        add_taint(inherited_, taint);
        if (taint.kinds.inf()) infinite_.emplace_back(&input, taint);
      }
    }
  }

  void run() {
    Kinds fresh = present_.inf() ? (present_ & kInf).without(carry_inf()) : Kinds{};
    if (present_.nan && !carry_nan()) fresh.nan = true;

    if (work_.kind == Work::Kind::upload) return add_birth(fresh, Cause::input);
    if (work_.kind == Work::Kind::receive) return add_birth(fresh, Cause::peer);
    // Arithmetic can turn a constant's sign; a kernel's constant is known to be stored as it is.
    const Kinds constants =
        output_.constants.inf() && !work_.site.op.empty() ? output_.constants | kInf : output_.constants;
    add_birth(fresh & constants, Cause::constant);
    add_birth(fresh.without(constants), Cause::computed);
  }

 private:
  // Returns the signs of Inf that the inputs account for.
  Kinds carry_inf() {
    Kinds carried;
    for (const auto& [input, taint] : infinite_) {
      // A mask is excused wherever it goes, so it is held to what it can really have become.
      const bool keeps_sign = taint.birth->is_mask() && !may_flip_sign(*input);
      const Kinds kinds = present_ & kInf & (keeps_sign ? taint.kinds : kInf);
      if (!kinds.any() || input->role == Input::Role::attention_mask) continue;
      carry(taint, kinds);
      carried = carried | kinds;
    }
    return carried & Kinds{false, stats_.num_pos_inf <= most_inherited(true),
                           stats_.num_neg_inf <= most_inherited(false)};
  }

  // Whether the work may have turned an input's -Inf into +Inf, or the reverse.
  bool may_flip_sign(const Input& input) const {
    const std::optional<Stats>& held = input.version->stats;
    if (input.role == Input::Role::addend || work_.traits.family == Family::exponential) return false;
    if (!held || (work_.traits.is_fully_described && !work_.traits.is_pointwise)) return true;
    const uint64_t copies = copies_of(*held);
    const bool is_negated = (held->num_neg_inf > 0 && stats_.num_pos_inf == held->num_neg_inf * copies) ||
                            (held->num_pos_inf > 0 && stats_.num_neg_inf == held->num_pos_inf * copies);
    const auto is_negative_factor = [&](const Input* other) {
      if (other == &input) return false;
      const bool is_never_negative = other->version->stats && other->version->stats->min >= 0;
      return !is_never_negative;
    };
    return is_negated || (work_.traits.is_fully_described &&
                          (work_.inputs_unknown || std::ranges::any_of(inputs_, is_negative_factor)));
  }

  // The most Infs of one sign that the inputs can have given.
  uint64_t most_inherited(bool is_positive) const {
    uint64_t most = 0;
    for (const Input* input : inputs_) {
      const std::optional<Stats>& held = input->version->stats;
      if (input->version->is_inferred && !work_.inputs_unknown) continue;
      if (!held || work_.inputs_unknown) return UINT64_MAX;
      if (held->num_inf() == 0 && input->version->older.empty()) continue;
      if (!work_.traits.is_pointwise && input->role != Input::Role::addend) return UINT64_MAX;
      const uint64_t of_that_sign = is_positive ? held->num_pos_inf : held->num_neg_inf;
      const bool is_computed = std::ranges::any_of(infinite_, [&](const auto& entry) {
        return entry.first == input && !entry.second.birth->is_mask();
      });
      most += (is_computed || may_flip_sign(*input) ? held->num_inf() : of_that_sign) * copies_of(*held);
    }
    return most;
  }

  // Returns whether the inputs account for every NaN.
  bool carry_nan() {
    bool carried = false;
    for (const Taint& taint : inherited_) {
      if (!taint.kinds.nan) continue;
      if (enters_gradient(taint, work_, inherited_)) {
        add_birth(kNan, taint.birth->cause, taint.birth);
      } else {
        carry(taint, kNan);
      }
      carried = true;
    }
    if (carried && could_inherit(stats_.num_nan, kNan)) return true;

    bool turned = false;
    for (const Taint& taint : inherited_) {
      const bool is_suspect =
          taint.birth->is_from_unchecked_launch() && work_.traits.family != Family::softmax;
      if (!taint.kinds.inf() || (taint.birth->is_mask() && !is_suspect)) continue;
      carry(taint, kNan);
      turned = true;
    }
    return turned && could_inherit(stats_.num_nan, kNan | kInf);
  }

  // A pointwise operator cannot spread a value further than broadcasting does.
  bool could_inherit(uint64_t count, Kinds from) const {
    if (!work_.traits.is_pointwise || work_.inputs_unknown) return true;
    uint64_t most = 0;
    for (const Input* input : inputs_) {
      const std::optional<Stats>& stats = input->version->stats;
      if (input->version->is_inferred) continue;
      if (!stats) return true;
      const uint64_t held = (from.nan ? stats->num_nan : 0) + (from.inf() ? stats->num_inf() : 0);
      most += held * copies_of(*stats);
    }
    return count <= most;
  }

  // How often broadcasting repeats each element of an input.
  uint64_t copies_of(const Stats& input) const { return (stats_.numel + input.numel - 1) / input.numel; }

  void carry(Taint taint, Kinds kinds) {
    note_first_sight(taint, work_, output_);
    const bool turns_nan = kinds.nan && !taint.kinds.nan;
    const bool reduces_mask = taint.birth->is_mask() && !(taint.path && taint.path->reduced) && reduces();
    if (taint.hops < kHopsNamed || turns_nan || reduces_mask) {
      auto path = taint.path ? std::make_shared<Path>(*taint.path) : std::make_shared<Path>();
      if (taint.hops < kHopsNamed) path->first.push_back(work_.site);
      if (turns_nan && !path->turned_nan) {
        path->turned_nan = work_.site;
        path->turned_nan_at = taint.hops;
      }
      if (reduces_mask) path->reduced = describe(kinds, Cause::computed);
      taint.path = std::move(path);
    }
    taint.kinds = kinds;
    taint.range = bad_range(output_.view, stats_);
    taint.stripes = Stripes::of(output_.view);
    ++taint.hops;
    if (!taint.birth->is_mask() || kinds.nan) note_passage(taint);
    add_taint(output_.version->taints, taint);
  }

  void note_passage(Taint& taint) const {
    taint.writer = std::make_shared<Taint::Writer>(Taint::Writer{work_.site, work_.sequence});
    taint.may_be_literal |= !taint.kinds.without(literal_infs()).any();
    // A collective only hands its own input on, as far as this rank can tell.
    if (work_.traits.use != Traits::Use::computes || work_.kind != Work::Kind::compute) return;
    taint.has_passed_arithmetic = true;
    taint.birth->fate.last_arithmetic = work_.sequence;
  }

  // The Infs that the work may have put in place of its input's, which a scan cannot tell from those.
  Kinds literal_infs() const {
    if (work_.site.op.empty()) return output_.constants.nan ? Kinds{} : output_.constants;
    if (work_.traits.use != Traits::Use::selects) return {};
    Kinds literals = output_.constants;
    for (const auto& [input, taint] : infinite_) {
      if (taint.birth->cause == Cause::constant) literals = literals | taint.kinds;
    }
    return literals & kInf;
  }

  bool is_after_unsampled_work() const {
    return std::ranges::any_of(inputs_, [](const Input* input) { return input->version->is_unsampled; });
  }

  bool reduces() const {
    return std::ranges::any_of(inputs_, [&](const Input* input) {
      return !input->version->taints.empty() && input->view.numel() > output_.view.numel();
    });
  }

  void add_birth(Kinds kinds, Cause cause, const BirthRef& fed_by = nullptr) {
    if (!kinds.any()) return;
    const std::shared_ptr<Birth> birth = describe(kinds, cause);
    birth->fed_by = fed_by;
    if (cause == Cause::computed && is_after_unsampled_work()) blame_likeliest(work_, number_, *birth);
    add_taint(output_.version->taints, {.birth = birth,
                                        .kinds = kinds,
                                        .range = bad_range(output_.view, stats_),
                                        .stripes = Stripes::of(output_.view)});
  }

  std::shared_ptr<Birth> describe(Kinds kinds, Cause cause) const {
    auto birth = std::make_shared<Birth>(Birth{.site = work_.site,
                                               .cause = cause,
                                               .kinds = kinds,
                                               .sequence = work_.sequence,
                                               .output = {{}, output_.view, output_.shape, stats_},
                                               .output_number = number_,
                                               .history = history_,
                                               .by_comparison = output_.by_comparison,
                                               .inputs_unknown = work_.inputs_unknown,
                                               .input_copies = work_.input_copies,
                                               .is_answer = work_.traits.passes_over_nan && !kinds.inf(),
                                               .samples = work_.samples,
                                               .fused = work_.fused,
                                               .kept = work_.kept});
    if (work_.kind == Work::Kind::upload) birth->site.phase = Phase::input;
    for (const Input* input : inputs_) {
      birth->inputs_unknown |= !input->version->is_checked();
      if (input->role == InputRole::divisor || work_.traits.family == Family::logarithm)
        birth->lost_epsilon = input->version->zeros.lost_epsilon;
      if (birth->inputs.size() == Birth::kMostInputs) continue;
      birth->inputs.push_back(facts_of(*input));
    }
    if (cause == Cause::computed) birth->reason = reason_for(*birth, work_);
    if (cause == Cause::computed && work_.fused) work_.fused->narrow_down(work_, *birth);
    return birth;
  }

  const Work& work_;
  const Output& output_;
  int number_;
  const std::vector<Magnitude>& history_;
  const Stats& stats_;
  Kinds present_;
  std::vector<const Input*> inputs_;
  std::vector<Taint> inherited_;
  std::vector<std::pair<const Input*, Taint>> infinite_;  // those with an Inf, by input
};

}  // namespace

void taint_output(const Work& work, int output_number, const std::vector<Magnitude>& history) {
  const Output& output = work.outputs[output_number];
  Version& version = *output.version;
  if (!output.beneath.empty()) version.older = surviving_taints(output);
  if (!version.is_checked())
    return version.is_unsampled ? follow_unscanned(work, output_number) : pass_on_unseen(work, output);
  version.zeros = zeros_in(work, output);
  if (version.stats && !version.stats->finite()) Propagation(work, output_number, history).run();
}

void taint_input_scan(const Work& scan) {
  const Output& output = scan.outputs.front();
  Version& version = *output.version;
  std::vector<Taint> beneath = taints_beneath(output, false);
  if (!version.is_checked()) {
    version.older = std::move(beneath);
    if (version.is_unsampled) follow_unscanned(scan, 0);
    return;
  }
  version.zeros = zeros_in(scan, output);
  std::ranges::copy_if(beneath, std::back_inserter(version.older),
                       [&](const Taint& taint) { return !is_covered_by(output.view, taint); });
  if (!version.stats || version.stats->finite()) return;

  const Range range = bad_range(output.view, *version.stats);
  const Stripes stripes = Stripes::of(output.view);
  Kinds unexplained = Kinds::of(*version.stats);
  for (Taint taint : beneath) {
    // Unscanned work may have turned an Inf into anything.
    if (is_only_possible(output) && taint.kinds.inf() && is_suspect(taint)) taint.kinds = kNan | kInf;
    taint.kinds = taint.kinds & Kinds::of(*version.stats);
    taint.range = taint.range.within(range);
    if (!taint.kinds.any() || taint.range.empty() || !taint.stripes.may_overlap(stripes)) continue;
    if (!stripes.contain(taint.stripes)) taint.stripes = stripes;
    note_first_sight(taint, scan, output);
    add_taint(version.taints, taint);
    unexplained = unexplained.without(taint.kinds);
  }
  if (!unexplained.any()) return;

  const Arrival arrival = arrival_within(output, range);
  auto birth = std::make_shared<Birth>(Birth{.site = arrival.site,
                                             .cause = arrival.cause,
                                             .kinds = unexplained,
                                             .sequence = scan.sequence,
                                             .output = {{}, output.view, output.shape, version.stats}});
  if (arrival.site.op.empty() && arrival.site.kernel.empty()) {
    const bool left_out = birth->site.left_out;
    birth->site = scan.site;
    birth->site.left_out = left_out;
    birth->named_by_reader = true;
  }
  if (arrival.cause == Cause::input || arrival.cause == Cause::uninitialised)
    birth->site.phase = Phase::input;
  if (arrival.site.is_unsampled) blame_likeliest(scan, 0, *birth);
  add_taint(version.taints, {.birth = birth, .kinds = unexplained, .range = range, .stripes = stripes});
}

}  // namespace nanwatch
