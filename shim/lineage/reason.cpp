#include "lineage/reason.h"

#include <algorithm>
#include <cmath>

#include "lineage/zeros.h"

namespace nanwatch {
namespace {

using Family = Traits::Family;

bool is_loss_scale(double factor) {
  int exponent = 0;
  return factor >= 64 && std::frexp(factor, &exponent) == 0.5;
}

bool holds_only_zeros_and_ones(const Stats& stats) {
  const auto ones = static_cast<double>(stats.numel - stats.num_zero);
  return stats.min == 0 && stats.max == 1 &&
         std::abs(stats.mean * static_cast<double>(stats.numel) - ones) < 1e-3;
}

// A reason is given only if the operator's arithmetic leaves no other, or the inputs bear it out.
class Inquiry {
 public:
  Inquiry(const Birth& birth, const Work& work) : birth_(birth), work_(work), family_(work.traits.family) {}

  Reason reason() const {
    if (work_.has_non_finite_factor) return Reason::non_finite_factor;
    // An Inf of its own beside the NaN: the operator overflowed, and the mask only turned some of that to
    // NaN.
    const bool has_overflowed = birth_.kinds.inf() && work_.traits.has_addends && !divides_by_zero();
    return birth_.kinds.nan && !has_overflowed ? reason_for_nan() : reason_for_inf();
  }

 private:
  template <class Predicate>
  bool any_input(Predicate predicate) const {
    return std::ranges::any_of(birth_.inputs, [&](const TensorFacts& input) {
      return input.stats && predicate(input, *input.stats);
    });
  }

  bool divides_by_zero() const {
    const auto is_divisor = [](const TensorFacts& input) { return input.role == InputRole::divisor; };
    // Integers are not scanned, but no other integer divisor gives anything but a finite result.
    const bool is_by_integer =
        (family_ == Family::divide || family_ == Family::remainder || family_ == Family::inverse_root) &&
        work_.constant_factor == 0 && std::ranges::none_of(birth_.inputs, is_divisor);
    return work_.divides_by_constant_zero ||
           (is_by_integer && !birth_.inputs_unknown && !work_.traits.has_addends) ||
           any_input([&](const TensorFacts& input, const Stats& stats) {
             return is_divisor(input) && stats.num_zero > 0;
           });
  }

  Reason reason_for_nan() const {
    if (family_ == Family::undefined) return Reason::too_few_elements;
    if (const std::optional<Reason> reason = reason_among_masks()) return *reason;
    const auto is_negative = [](const TensorFacts&, const Stats& stats) { return stats.min < 0; };
    // With no floats among them, the argument is an integer.
    const bool has_negative = any_input(is_negative) || (birth_.inputs.empty() && !birth_.inputs_unknown);
    switch (family_) {
      case Family::divide:
        return divides_by_zero() ? Reason::zero_by_zero : Reason::unknown;
      case Family::remainder:
        return divides_by_zero() ? Reason::remainder_by_zero : Reason::unknown;
      case Family::bounded_domain:
        return Reason::outside_domain;
      case Family::logarithm:
        return has_negative ? Reason::log_of_negative : Reason::unknown;
      case Family::determinant:
        return Reason::log_of_negative;
      case Family::root:
      case Family::inverse_root:
        return has_negative ? Reason::root_of_negative : Reason::unknown;
      case Family::power:
        return has_negative ? Reason::negative_base : Reason::unknown;
      case Family::mean_over_targets:
        return birth_.inputs_unknown ? Reason::unknown : Reason::no_targets;
      case Family::weight_norm:
        if (may_have_a_row_of_zeros()) return Reason::weight_of_zeros;
        break;
      case Family::spread:
        if (!birth_.inputs.empty() && birth_.inputs.front().view.numel() == birth_.output.view.numel())
          return Reason::too_few_elements;
        break;
      default:
        break;
    }
    if (any_input([](const TensorFacts& input, const Stats& stats) {
          return input.role == InputRole::variance && stats.min < 0;
        }))
      return Reason::root_of_negative;
    // Most 8-bit types have no Inf, and overflow to NaN.
    const DTypeInfo& type = info(birth_.output.view.dtype);
    const auto is_too_large = [&](const TensorFacts&, const Stats& stats) {
      return std::max(stats.max, -stats.min) > type.largest;
    };
    if (type.bytes == 1 && any_input(is_too_large)) return Reason::overflow;
    // Operators work in fp32 at least.
    const double largest = std::max(type.largest, info(DType::f32).largest);
    return !birth_.site.op.empty() && could_reach(largest, 2) ? Reason::inner_overflow : Reason::unknown;
  }

  // The inputs are the weight, and one magnitude for each of its rows.
  bool may_have_a_row_of_zeros() const {
    const auto& inputs = birth_.inputs;
    return inputs.size() == 2 && inputs[0].stats && inputs[1].stats &&
           inputs[0].stats->num_zero * inputs[1].stats->numel >= inputs[0].stats->numel;
  }

  // Nothing if no Inf went in.
  std::optional<Reason> reason_among_masks() const {
    if (any_input([&](const TensorFacts& input, const Stats& stats) {
          return (family_ == Family::softmax || input.role == InputRole::attention_mask) &&
                 stats.num_neg_inf > 0 && stats.num_pos_inf == 0;
        }))
      return Reason::fully_masked;
    const bool has_inf =
        any_input([](const TensorFacts&, const Stats& stats) { return stats.num_inf() > 0; }) ||
        std::ranges::any_of(work_.outputs, [](const Output& output) { return output.constants.inf(); });
    return has_inf ? std::optional(Reason::mask_arithmetic) : std::nullopt;
  }

  Reason reason_for_inf() const {
    if (divides_by_zero()) return Reason::division_by_zero;
    if (is_loss_scaling()) return Reason::loss_scaling;
    if (is_finite_mask_overflowing()) return Reason::mask_overflow;
    switch (family_) {
      case Family::exponential:
        return Reason::exp_overflow;
      case Family::logarithm:
        return is_log_of_mask() ? Reason::log_of_mask : Reason::log_of_zero;
      case Family::determinant:
        return Reason::singular_matrix;
      case Family::alignment:
        return Reason::impossible_alignment;
      case Family::bounded_domain:
        return Reason::outside_domain;
      case Family::power:
        return raises_zero_to_negative() ? Reason::division_by_zero : Reason::overflow;
      case Family::divide:
      case Family::multiply:
      case Family::product:
        return Reason::overflow;
      default:
        // A bare kernel may divide or take a logarithm inside.
        if (birth_.site.op.empty()) return Reason::unknown;
        return birth_.inputs_unknown || could_reach(info(birth_.output.view.dtype).largest, 4)
                   ? Reason::overflow
                   : Reason::unexplained_inf;
    }
  }

  // A single number times a large power of two.
  bool is_loss_scaling() const {
    if (family_ != Family::multiply || birth_.output.view.numel() != 1) return false;
    const auto& inputs = birth_.inputs;
    return is_loss_scale(work_.constant_factor) ||
           (inputs.size() == 2 && inputs[1].stats && is_loss_scale(inputs[1].stats->max));
  }

  bool is_finite_mask_overflowing() const {
    if (birth_.kinds.nan || birth_.kinds.pos_inf) return false;
    const auto is_masked = [](const TensorFacts& input, const Stats& stats) {
      // Values that are large in both directions are no mask.
      return holds_finite_mask(stats, input.view.dtype) && stats.max < -stats.min / 16;
    };
    return any_input(is_masked);
  }

  bool is_log_of_mask() const {
    return std::ranges::any_of(work_.inputs, [](const Input& input) {
      const Version& version = *input.version;
      return version.zeros.are_masked || (version.stats && holds_only_zeros_and_ones(*version.stats));
    });
  }

  bool raises_zero_to_negative() const {
    const auto& inputs = birth_.inputs;
    // An integer base is not scanned, and then the exponent tells.
    if (inputs.empty()) return work_.largest_constant != 0 && work_.has_negative_constant;
    return inputs.size() == 2 && inputs[0].stats && inputs[1].stats && inputs[0].stats->num_zero > 0 &&
           inputs[1].stats->min < 0;
  }

  // Whether a sum of products of that many of its operands can be as large as `limit`.
  bool could_reach(double limit, int factors) const {
    double largest = std::max(1.0, work_.largest_constant);
    double terms = 1;
    for (const Input& input : work_.inputs) {
      const std::optional<Stats>& stats = input.version->stats;
      if (input.version->is_inferred) largest = std::max(largest, input.version->ceiling.magnitude);
      if (!stats || std::isnan(stats->min)) continue;
      largest = std::max({largest, std::abs(stats->min), std::abs(stats->max)});
      terms += static_cast<double>(stats->numel);
    }
    // Integers, which are not scanned, can be too large for the narrow types.
    const bool is_from_integers = work_.inputs.empty() && limit < 0x1p64;
    return is_from_integers || std::pow(largest, factors) * terms >= limit;
  }

  const Birth& birth_;
  const Work& work_;
  Family family_;
};

}  // namespace

Reason reason_for(const Birth& birth, const Work& work) {
  return Inquiry(birth, work).reason();
}

}  // namespace nanwatch
