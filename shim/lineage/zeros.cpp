#include "lineage/zeros.h"

#include <algorithm>
#include <cmath>

namespace nanwatch {
namespace {

// In fp16 a score that is added to the mask moves it a little.
constexpr double kNearly = 0.99;
constexpr double kShallowestRoundMask = 1e9;

bool is_masked(const Input& input) {
  const Version& version = *input.version;
  const auto is_a_mask = [](const Taint& taint) { return taint.kinds.neg_inf && !is_suspect(taint); };
  return std::ranges::any_of(version.taints, is_a_mask) ||
         (version.stats && holds_finite_mask(*version.stats, input.view.dtype));
}

}  // namespace

Zeros zeros_in(const Work& work, const Output& output) {
  if (output.version->stats && output.version->stats->num_zero == 0) return {};
  if (work.kind == Work::Kind::input_scan)
    return output.beneath.size() == 1 ? output.beneath.front().version->zeros : Zeros{};
  if (work.epsilon != 0 && output.view.dtype == DType::f16) return {.lost_epsilon = work.epsilon};

  const Traits& traits = work.traits;
  if (traits.family == Traits::Family::softmax || traits.family == Traits::Family::exponential)
    return {.are_masked = std::ranges::any_of(work.inputs, is_masked)};
  const bool keeps_zeros = traits.is_pointwise || traits.use == Traits::Use::moves;
  if (!keeps_zeros) return {};
  for (const Input& input : work.inputs) {
    const Zeros& zeros = input.version->zeros;
    if (share_a_lane(input, output) && zeros.are_explained()) return zeros;
  }
  return {};
}

bool may_hold_finite_mask(Ceiling ceiling, DType dtype) {
  return ceiling.magnitude >= std::min(kShallowestRoundMask, info(dtype).largest * kNearly);
}

bool holds_finite_mask(const Stats& stats, DType dtype) {
  const double largest = info(dtype).largest;
  const double depth = -stats.min;
  if (!std::isfinite(depth) || depth <= 0) return false;
  // No arithmetic gives a power of ten by chance.
  const double round = std::pow(10, std::round(std::log10(depth)));
  return depth >= largest * kNearly || (round >= kShallowestRoundMask && std::abs(depth / round - 1) < 1e-7);
}

}  // namespace nanwatch
