#include "lineage/reason.h"

#include <algorithm>
#include <cmath>

namespace nanwatch {
namespace {

using Family = Traits::Family;

template <class Predicate>
bool any_input(const Birth& birth, Predicate predicate) {
  return std::ranges::any_of(
      birth.inputs, [&](const TensorFacts& input) { return input.stats && predicate(input, *input.stats); });
}

bool is_loss_scale(double factor) {
  int exponent = 0;
  return factor >= 64 && std::frexp(factor, &exponent) == 0.5;
}

// A single number times a large power of two.
bool is_loss_scaling(const Birth& birth, const Work& work) {
  if (work.traits.family != Family::multiply || birth.output.view.numel() != 1) return false;
  const auto& inputs = birth.inputs;
  return is_loss_scale(work.constant_factor) ||
         (inputs.size() == 2 && inputs[1].stats && is_loss_scale(inputs[1].stats->max));
}

Reason reason_for_nan(Family family, bool divides_by_zero, bool has_negative, bool has_inf) {
  if (family == Family::undefined) return Reason::too_few_elements;
  if (has_inf) return family == Family::softmax ? Reason::fully_masked : Reason::mask_arithmetic;
  if (family == Family::divide && divides_by_zero) return Reason::zero_by_zero;
  if (family == Family::bounded_domain) return Reason::outside_domain;
  if (!has_negative) return Reason::unknown;
  switch (family) {
    case Family::logarithm:
      return Reason::log_of_negative;
    case Family::root:
    case Family::inverse_root:
      return Reason::root_of_negative;
    case Family::power:
      return Reason::negative_base;
    default:
      return Reason::unknown;
  }
}

}  // namespace

Reason reason_for(const Birth& birth, const Work& work) {
  const Family family = work.traits.family;
  const bool divides_by_zero =
      work.divides_by_constant_zero || any_input(birth, [](const TensorFacts& input, const Stats& stats) {
        return input.is_divisor && stats.num_zero > 0;
      });
  // An Inf of its own beside the NaN: the operator overflowed, and the mask only turned some of that to NaN.
  const bool has_overflowed = birth.kinds.inf() && work.traits.has_addends && !divides_by_zero;
  if (birth.kinds.nan && !has_overflowed) {
    return reason_for_nan(
        family, divides_by_zero,
        any_input(birth, [](const TensorFacts&, const Stats& stats) { return stats.min < 0; }),
        any_input(birth, [](const TensorFacts&, const Stats& stats) { return stats.num_inf() > 0; }) ||
            std::ranges::any_of(work.outputs, [](const Output& output) { return output.constants.inf(); }));
  }
  if (divides_by_zero) return Reason::division_by_zero;
  if (is_loss_scaling(birth, work)) return Reason::loss_scaling;
  switch (family) {
    case Family::exponential:
      return Reason::exp_overflow;
    case Family::logarithm:
      return Reason::log_of_zero;
    case Family::bounded_domain:
      return Reason::outside_domain;
    case Family::divide:
      // Its divisor may be an integer tensor, of which nothing is known.
      if (!any_input(birth, [](const TensorFacts& input, const Stats&) { return input.is_divisor; }) &&
          work.constant_factor == 0) {
        return Reason::division_by_zero;
      }
      return Reason::overflow;
    case Family::power:
      if (birth.inputs.size() == 2 && birth.inputs[0].stats && birth.inputs[1].stats &&
          birth.inputs[0].stats->num_zero > 0 && birth.inputs[1].stats->min < 0) {
        return Reason::division_by_zero;
      }
      return Reason::overflow;
    default:
      // A bare kernel may divide or take a logarithm inside.
      return birth.site.op.empty() ? Reason::unknown : Reason::overflow;
  }
}

}  // namespace nanwatch
