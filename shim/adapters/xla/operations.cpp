// The parts of bounds.h that are tables or that start a computation off.
#include <cmath>
#include <string>

#include "adapters/xla/bounds.h"
#include "adapters/xla/text.h"

namespace nanwatch::xla {
namespace {

using enum Operation;

constexpr std::pair<std::string_view, Operation> kOperations[] = {
    {"parameter", parameter},
    {"constant", constant},
    {"bitcast", move},
    {"broadcast", move},
    {"copy", move},
    {"reshape", move},
    {"reverse", move},
    {"transpose", move},
    {"get-tuple-element", pick},
    {"slice", pick},
    {"dynamic-slice", pick},
    {"gather", pick},
    {"real", pick},
    {"imag", pick},
    {"sort", pick},
    {"concatenate", join},
    {"pad", join},
    {"dynamic-update-slice", join},
    {"tuple", join},
    {"complex", join},
    {"select", select},
    {"convert", convert},
    {"reduce-precision", convert},
    {"negate", negate},
    {"abs", abs},
    {"add", add},
    {"subtract", subtract},
    {"multiply", multiply},
    {"divide", divide},
    {"remainder", remainder},
    {"maximum", maximum},
    {"minimum", minimum},
    {"clamp", clamp},
    {"power", power},
    {"exponential", exp},
    {"exponential-minus-one", expm1},
    {"log", log},
    {"log-plus-one", log1p},
    {"sqrt", sqrt},
    {"rsqrt", rsqrt},
    {"acos", unit_domain},
    {"asin", unit_domain},
    {"atanh", unit_domain},
    {"tanh", squash},
    {"erf", squash},
    {"sine", squash},
    {"cosine", squash},
    {"sign", squash},
    {"logistic", squash},
    {"dot", dot},
    {"convolution", dot},
};

}  // namespace

std::optional<Operation> operation_of(std::string_view opcode) {
  const auto* const found =
      std::ranges::find(kOperations, opcode, &std::pair<std::string_view, Operation>::first);
  return found == std::end(kOperations) ? std::nullopt : std::optional(found->second);
}

Bounds Bounds::anything(std::optional<DType> dtype) {
  const double largest = dtype ? info(*dtype).largest : INT32_MAX;
  return {-largest, largest};
}

Bounds Bounds::of_constant(std::string_view literal, std::optional<DType> dtype) {
  Bounds bounds = anything(dtype);
  bounds.held = {contains(literal, "nan"), false, contains(literal, "-inf")};
  for (std::string_view rest = literal; contains(rest, "inf"); rest = after(rest, "inf"))
    bounds.held.pos_inf |= !before(rest, "inf").ends_with('-');

  const std::optional<double> value = number_in<double>(literal);
  if (!value) return bounds;
  // With its ends crossed, it adds nothing to the finite values that it is joined with.
  if (!std::isfinite(*value)) return {bounds.high, bounds.low, false, false, false, bounds.held};
  return {*value, *value, *value == 0, true, *value == 0};
}

Bounds Bounds::of_scan(const Stats& stats, DType dtype) {
  Bounds bounds = anything(dtype);
  if (std::isfinite(stats.min)) bounds.low = stats.min;
  if (std::isfinite(stats.max)) bounds.high = stats.max;
  bounds.is_reached = std::isfinite(stats.min) && std::isfinite(stats.max);
  bounds.may_be_zero = bounds.reaches_zero = stats.num_zero > 0;
  bounds.held = Kinds::of(stats);
  return bounds;
}

}  // namespace nanwatch::xla
