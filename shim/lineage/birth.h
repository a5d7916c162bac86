// Where non-finite values come from, and the taints by which they are followed.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "config/rules.h"
#include "lineage/traits.h"
#include "lineage/work_site.h"
#include "memory/shape.h"
#include "memory/stats.h"
#include "memory/stripes.h"
#include "memory/view.h"

namespace nanwatch {

class FusedOperators;
struct KeptWork;
struct InsideKernel;

// Which of the non-finite values are present.
struct Kinds {
  bool nan = false;
  bool pos_inf = false;
  bool neg_inf = false;

  static Kinds of(const Stats& stats) {
    return {stats.num_nan > 0, stats.num_pos_inf > 0, stats.num_neg_inf > 0};
  }
  bool inf() const { return pos_inf || neg_inf; }
  bool any() const { return nan || inf(); }
  Kinds operator|(Kinds other) const {
    return {nan || other.nan, pos_inf || other.pos_inf, neg_inf || other.neg_inf};
  }
  Kinds operator&(Kinds other) const {
    return {nan && other.nan, pos_inf && other.pos_inf, neg_inf && other.neg_inf};
  }
  Kinds without(Kinds other) const { return *this & Kinds{!other.nan, !other.pos_inf, !other.neg_inf}; }
};

// In the order in which they deserve blame.
enum class Cause : uint8_t {
  computed,
  unknown,  // something that was not checked wrote it
  input,    // copied from the host
  peer,     // received from another rank
  uninitialised,
  constant,  // a fill or a mask
};

// How a computed value most likely came about.
enum class Reason : uint8_t {
  unknown,
  overflow,
  exp_overflow,
  division_by_zero,
  zero_by_zero,
  log_of_zero,
  log_of_negative,
  root_of_negative,
  negative_base,
  outside_domain,
  fully_masked,
  too_few_elements,
  mask_arithmetic,
  loss_scaling,
  mask_overflow,  // of a finite one, such as finfo.min
  log_of_mask,
  inner_overflow,   // a NaN from finite inputs that are large enough for one
  unexplained_inf,  // from inputs that are too small to have overflowed
  remainder_by_zero,
  no_targets,
  impossible_alignment,
  singular_matrix,
  weight_of_zeros,
  non_finite_factor,
};

// A tensor as a report shows it.
struct TensorFacts {
  std::string_view name;
  View view;
  Shape shape;
  std::optional<Stats> stats;
  InputRole role = InputRole::plain;
  bool is_inferred = false;  // it has no statistics, and is known to be finite

  // Of the element with that number in a scan, as the user would index it.
  std::vector<uint64_t> index_of(uint64_t element) const;
};

struct InputCopies;

struct Magnitude {
  uint64_t step = 0;
  double largest = 0;
};

// What has become of a birth's values so far. Only the judge reads and changes it, but for `is_counted`.
struct Fate {
  uint64_t first_test = 0;  // the sequence number of the first work that tested for them, as isnan does
  bool was_given_to_scaler = false;  // among the gradients that it checks
  bool has_escaped = false;          // by a rule that tells of harm
  uint64_t last_arithmetic =
      0;  // the sequence number of the last work that computed with them and spread them
  Verdict verdict_in_state = Verdict::ignore;  // the gravest that the state rule has given
  bool is_counted = false;                     // among its site's escapes

  bool was_tested() const { return first_test != 0; }
};

// The work in whose output a NaN or an Inf first appeared.
struct Birth {
  static constexpr size_t kMostInputs = 8;

  WorkSite site;
  Cause cause = Cause::computed;
  Reason reason = Reason::unknown;
  Kinds kinds;
  uint64_t sequence = 0;
  TensorFacts output;
  int output_number = 0;
  std::vector<TensorFacts> inputs;
  std::vector<Magnitude> history;       // of the same output on earlier runs, oldest first
  std::shared_ptr<const Birth> fed_by;  // the input NaN that enters a gradient here
  bool by_comparison = false;  // found by scans before and after, in a range that may hold neighbours
  bool inputs_unknown = false;
  bool named_by_reader = false;  // nothing is known of its writer, so the site is that of its first reader
  std::shared_ptr<const InputCopies> input_copies;
  bool is_answer = false;  // of nanmean or its like, to having no values left
  float lost_epsilon = 0;  // see Zeros
  uint64_t samples = 0;    // see Work
  const FusedOperators* fused = nullptr;
  std::shared_ptr<KeptWork> kept;
  // After a look back: where `output` is from, if not from `site`, and who else may be to blame, likeliest
  // first.
  std::optional<WorkSite> seen_in;
  std::vector<WorkSite> other_suspects;
  bool may_be_meant = false;  // one of those is an upload, or nanmean or its like
  mutable Fate fate;
  mutable std::shared_ptr<const InsideKernel> inside;  // only for whoever is writing reports

  // A deliberate value, which is never blamed for a NaN that is made from it. A lone -Inf from the host or
  // from unchecked code counts as one.
  bool is_mask() const {
    return cause == Cause::constant ||
           (cause != Cause::computed && cause != Cause::uninitialised && !kinds.nan && !kinds.pos_inf);
  }
  // A lone -Inf from an unchecked kernel may be its own log(0), so it stays a suspect for later harm.
  bool is_from_unchecked_launch() const {
    return cause == Cause::unknown && !named_by_reader && !site.kernel.empty() && !site.left_out;
  }
};

using BirthRef = std::shared_ptr<const Birth>;

// The operators that a NaN or an Inf has passed since its birth.
struct Path {
  std::vector<WorkSite> first;         // the first few
  std::optional<WorkSite> turned_nan;  // where an Inf became NaN
  uint32_t turned_nan_at = 0;          // after that many hops
  BirthRef reduced;                    // where a mask's value was first picked or summed
};

// Says that a version holds non-finite elements from one birth.
struct Taint {
  BirthRef birth;
  Kinds kinds;
  Range range;        // they lie in here
  uint32_t hops = 0;  // pieces of work since the birth
  std::shared_ptr<const Path> path;
  bool has_passed_arithmetic = false;
  bool may_be_literal = false;  // it has passed work that also stores that Inf on purpose

  // The last work that it has passed. That is not kept for a mask.
  struct Writer {
    WorkSite site;
    uint64_t sequence = 0;
  };
  std::shared_ptr<const Writer> writer;
  Stripes stripes;  // the part of `range` that they lie in

  const WorkSite& last_site() const { return writer ? writer->site : birth->site; }
  uint64_t written_at() const { return writer ? writer->sequence : birth->sequence; }
};

// Whether a computed value was most likely wanted: it is the answer of nanmean, or an Inf made from a mask.
bool is_meant(const Taint& taint);

// False for what is there on purpose, has been left out, or lies in memory that was never written.
bool is_suspect(const Taint& taint);

// An initialiser may pass through Inf on its way to finite values, as a truncated normal does.
bool may_be_initialiser(const Taint& taint);

// Whether `a` should be blamed rather than `b`.
bool is_more_suspect(const Taint& a, const Taint& b);

// Joins taints of one birth, and keeps only the few most suspect.
void add_taint(std::vector<Taint>& taints, const Taint& taint);

}  // namespace nanwatch
