#include "tools/nanwatch/compare/difference.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

namespace nanwatch::logs {
namespace {

// A few values on the edge of a ReLU are zero in one run only.
constexpr double kShareOfZeros = 0.05;
constexpr uint64_t kFewZeros = 2;

std::string non_finite(const PrecisionLine& line) {
  if (line.is_finite()) return "is finite";
  if (line.num_inf == 0) return fmt::format("has {} NaN", line.num_nan);
  if (line.num_nan == 0) return fmt::format("has {} Inf", line.num_inf);
  return fmt::format("has {} NaN and {} Inf", line.num_nan, line.num_inf);
}

std::string difference_in_values(const PrecisionLine& a, const PrecisionLine& b, double tolerance,
                                 double scale) {
  const double magnitude = std::max(a.largest(), b.largest() / scale);
  for (const auto& [name, x, y] : {std::tuple("max", a.max, b.max), std::tuple("min", a.min, b.min),
                                   std::tuple("mean", a.mean, b.mean)}) {
    if (x == y || std::isnan(x) || std::isnan(y) || std::abs(x - y / scale) <= tolerance * magnitude)
      continue;
    return fmt::format("{} is {:.6g} in A and {:.6g} in B, beyond a tolerance of {:g}", name, x, y,
                       tolerance);
  }
  return {};
}

}  // namespace

double tolerance_of(const std::string& dtype) {
  if (dtype.starts_with("fp8")) return 0.25;
  if (dtype == "bf16") return 0.05;
  if (dtype == "fp16") return 0.01;
  return 0.001;  // a GPU may multiply fp32 as TF32
}

bool differ_in_finiteness(const PrecisionLine& a, const PrecisionLine& b) {
  return a.num_nan != b.num_nan || a.num_inf != b.num_inf;
}

std::string difference_between(const PrecisionLine& a, const PrecisionLine& b, double tolerance,
                               double loss_scale) {
  if (differ_in_finiteness(a, b)) return fmt::format("A {}, and B {}", non_finite(a), non_finite(b));
  // Beside a NaN, Paddle's max and min depend on where it lies.
  if (a.num_nan > 0) return {};
  const uint64_t zeros = std::max(a.num_zero, b.num_zero) - std::min(a.num_zero, b.num_zero);
  if (zeros >= kFewZeros &&
      static_cast<double>(zeros) > std::max(kShareOfZeros, tolerance) * static_cast<double>(a.numel))
    return fmt::format("of {} values, {} are zero in A and {} in B", a.numel, a.num_zero, b.num_zero);
  if (loss_scale != 1 && difference_in_values(a, b, tolerance, loss_scale).empty()) return {};
  return difference_in_values(a, b, tolerance, 1);
}

}  // namespace nanwatch::logs
