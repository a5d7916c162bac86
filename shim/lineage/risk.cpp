#include "lineage/risk.h"

#include <algorithm>
#include <cmath>

#include "lineage/fused_operators.h"

namespace nanwatch {
namespace {

using Family = Traits::Family;
using Use = Traits::Use;

constexpr int kBorneOut = Risks::kBorneOut;

class Assessment {
 public:
  Assessment(const Work& work, const Output& output) : work_(work), type_(info(output.view.dtype)) {
    for (const Input& input : work.inputs) {
      if (share_a_lane(input, output)) inputs_.push_back(&input);
    }
  }

  Risks risks() const {
    const Use use = work_.traits.use;
    if (use == Use::moves || use == Use::selects || use == Use::sorts ||
        work_.growth.kind == Growth::Kind::keeps)
      return {0, of_narrowing()};
    Risks risks = by_family();
    const auto holds_a_mask = [](const Input* input) {
      return std::ranges::any_of(input->version->taints,
                                 [](const Taint& taint) { return taint.kinds.inf() && !is_suspect(taint); });
    };
    const bool only_adds = work_.traits.has_addends && work_.traits.is_pointwise;
    if (!only_adds && std::ranges::any_of(inputs_, holds_a_mask)) risks.nan = std::max(risks.nan, 8);
    if (work_.has_non_finite_factor) return {kBorneOut, kBorneOut};
    return risks;
  }

 private:
  // Null unless it was scanned, and no NaN hides its range.
  static const Stats* stats_of(const Input* input) {
    const bool is_known = input && input->version->stats && !std::isnan(input->version->stats->min);
    return is_known ? &*input->version->stats : nullptr;
  }

  const Stats* operand() const { return stats_of(inputs_.empty() ? nullptr : inputs_.front()); }

  const Input* divisor() const {
    const auto found = std::ranges::find(inputs_, InputRole::divisor, &Input::role);
    return found == inputs_.end() ? nullptr : *found;
  }

  int of_narrowing() const {
    int risk = 0;
    for (const Input* input : inputs_) {
      if (info(input->view.dtype).largest <= type_.largest) continue;
      const Stats* const stats = stats_of(input);
      const int by_type = type_.largest <= info(DType::f16).largest ? 5 : 1;
      risk = std::max(risk, !stats                                              ? by_type
                            : std::max(stats->max, -stats->min) > type_.largest ? kBorneOut
                                                                                : 0);
    }
    return risk;
  }

  int of_overflow() const {
    double largest = work_.largest_constant;
    for (const Input* input : inputs_) {
      if (const Stats* const stats = stats_of(input); stats && stats->finite())
        largest = std::max({largest, stats->max, -stats->min});
    }
    if (largest * largest > type_.largest) return 8;
    const bool grows = work_.traits.family != Family::other || !work_.traits.is_pointwise;
    return 1 + grows + (type_.largest <= info(DType::f16).largest ? 2 : 0);
  }

  Risks of_division() const {
    if (work_.divides_by_constant_zero) return {kBorneOut, kBorneOut};
    const Stats* const stats = stats_of(divisor());
    if (stats && stats->num_zero > 0) return {kBorneOut, kBorneOut};
    const bool is_by_number = work_.constant_factor != 0 || work_.growth.kind != Growth::Kind::unknown;
    if (stats || (!divisor() && is_by_number)) return {0, of_overflow()};
    return {7, 7};
  }

  // For a function that has no answer below zero. `at_zero` is the risk of an Inf, if it has a pole there.
  Risks of_half_line(int below_zero, int at_zero) const {
    const Stats* const stats = operand();
    if (!stats) return {below_zero, at_zero};
    return {stats->min < 0 ? kBorneOut : 0, stats->num_zero > 0 && at_zero > 0 ? kBorneOut : 0};
  }

  Risks of_power() const {
    const bool is_by_number = inputs_.size() == 1;
    const bool is_whole = is_by_number && work_.largest_constant == std::floor(work_.largest_constant);
    Risks risks = of_half_line(6, is_by_number && !work_.has_negative_constant ? 0 : 7);
    return {is_whole ? 0 : risks.nan, std::max(risks.inf, of_overflow())};
  }

  // A bare kernel may do anything inside, and its name often says what.
  Risks by_name() const {
    constexpr std::string_view kRisky[] = {"log", "div", "sqrt", "pow", "exp", "acos", "asin", "reciprocal"};
    const auto is_named = [&](std::string_view word) {
      return work_.site.kernel.find(word) != std::string_view::npos;
    };
    return std::ranges::any_of(kRisky, is_named) ? Risks{6, 6} : Risks{3, 3};
  }

  Risks by_family() const {
    switch (work_.traits.family) {
      case Family::divide:
      case Family::remainder:
        return of_division();
      case Family::logarithm:
        return of_half_line(7, 8);
      case Family::root:
        // An optimizer takes the root of a mean of squares.
        return of_half_line(work_.site.phase == Phase::optimizer ? 1 : 6, 0);
      case Family::inverse_root:
        return of_half_line(4, 4);
      case Family::power:
        return of_power();
      case Family::exponential:
        return {0, !operand() ? 6 : operand()->max > std::log(type_.largest) ? kBorneOut : 0};
      case Family::bounded_domain:
      case Family::alignment:
      case Family::determinant:
      case Family::undefined:
        return {9, 9};
      case Family::spread:
      case Family::mean_over_targets:
      case Family::weight_norm:
        return {5, 1};
      case Family::softmax:
        return {1, 1};
      default:
        if (!work_.traits.is_fully_described) return by_name();
        return {work_.traits.is_pointwise ? 0 : 1, of_overflow()};
    }
  }

  const Work& work_;
  const DTypeInfo& type_;
  std::vector<const Input*> inputs_;
};

}  // namespace

Risks risks_of(const Work& work, int output_number) {
  if (work.kind != Work::Kind::compute) return {4, 4};
  if (work.fused)
    return {work.fused->risk_of(work, output_number, true), work.fused->risk_of(work, output_number, false)};
  return Assessment(work, work.outputs[output_number]).risks();
}

}  // namespace nanwatch
