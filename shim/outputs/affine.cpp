#include "outputs/affine.h"

#include <algorithm>

namespace nanwatch::outputs {
namespace {

Wide magnitude(Wide value) {
  return value < 0 ? -value : value;
}

std::optional<Cut> cut_along(int axis, Wide factor, Interval<Wide> range, Wide limit,
                             Interval<int64_t> side) {
  if (factor < 0) return cut_along(axis, -factor, {-range.high, -range.low}, 1 - limit, side);
  const Wide rest_low = range.low - factor * side.low;
  const Wide rest_high = range.high - factor * side.high;
  for (const Wide rest : {rest_high, rest_low}) {
    const Wide first_reaching = -floor_divide(rest - limit, factor);
    if (first_reaching > side.low && first_reaching <= side.high)
      return Cut{axis, static_cast<int64_t>(first_reaching)};
  }
  return std::nullopt;
}

}  // namespace

Affine Affine::between(Wide low, Wide high) {
  if (low < INT64_MIN || high > INT64_MAX || high - low > INT64_MAX) return unknown();
  return {.base = static_cast<int64_t>(low), .slack = static_cast<int64_t>(high - low)};
}

Affine Affine::axis(int axis, const Box& box) {
  if (box[axis].low == box[axis].high) return of(box[axis].low);
  Affine value;
  value.factors[axis] = 1;
  return value;
}

std::optional<int64_t> Affine::constant() const {
  if (!is_exact() || std::ranges::any_of(factors, [](int64_t factor) { return factor != 0; }))
    return std::nullopt;
  return base;
}

Interval<Wide> Affine::range(const Box& box) const {
  Interval<Wide> range{base, Wide{base} + slack};
  for (int axis = 0; axis < kAxes; ++axis) {
    const Wide factor = factors[axis];
    if (factor == 0) continue;
    range.low += factor * (factor > 0 ? box[axis].low : box[axis].high);
    range.high += factor * (factor > 0 ? box[axis].high : box[axis].low);
  }
  return range;
}

Affine operator+(const Affine& a, const Affine& b) {
  Affine sum;
  bool overflows = __builtin_add_overflow(a.base, b.base, &sum.base);
  overflows |= __builtin_add_overflow(a.slack, b.slack, &sum.slack);
  for (int axis = 0; axis < kAxes; ++axis) {
    overflows |= __builtin_add_overflow(a.factors[axis], b.factors[axis], &sum.factors[axis]);
  }
  sum.is_known = a.is_known && b.is_known && !overflows;
  return sum;
}

Affine operator-(const Affine& a, const Affine& b) {
  return a + b * -1;
}

Affine operator*(const Affine& a, int64_t factor) {
  if (factor == 0) return {};
  const Wide one_end = Wide{a.base} * factor;
  const Wide other_end = (Wide{a.base} + a.slack) * factor;
  Affine product = Affine::between(std::min(one_end, other_end), std::max(one_end, other_end));
  bool overflows = false;
  for (int axis = 0; axis < kAxes; ++axis) {
    overflows |= __builtin_mul_overflow(a.factors[axis], factor, &product.factors[axis]);
  }
  product.is_known = product.is_known && a.is_known && !overflows;
  return product;
}

Affine hull(const Affine& a, const Affine& b, const Box& box) {
  if (!a.is_known || !b.is_known) return Affine::unknown();
  const bool are_parallel = a.factors == b.factors;
  const Interval<Wide> first = a.range(are_parallel ? Box{} : box);
  const Interval<Wide> second = b.range(are_parallel ? Box{} : box);
  Affine both = Affine::between(std::min(first.low, second.low), std::max(first.high, second.high));
  if (are_parallel) both.factors = a.factors;
  return both;
}

Wide floor_divide(Wide dividend, Wide divisor) {
  const Wide quotient = dividend / divisor;
  return quotient * divisor > dividend ? quotient - 1 : quotient;
}

std::optional<Cut> find_cut(const Affine& value, Wide limit, const Box& box) {
  const Interval<Wide> range = value.range(box);
  std::optional<Cut> best;
  for (int axis = 0; axis < kAxes; ++axis) {
    const Wide factor = value.factors[axis];
    if (factor == 0 || (best && magnitude(factor) <= magnitude(value.factors[best->axis]))) continue;
    if (const auto cut = cut_along(axis, factor, range, limit, box[axis])) best = cut;
  }
  return best;
}

}  // namespace nanwatch::outputs
