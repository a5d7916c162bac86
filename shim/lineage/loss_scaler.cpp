#include "lineage/loss_scaler.h"

#include <algorithm>
#include <utility>

#include "lineage/inheritance.h"

namespace nanwatch {
namespace {

const Stats* stats_of(const Work& work, Input::Role role) {
  const auto input = std::ranges::find(work.inputs, role, &Input::role);
  return input != work.inputs.end() && input->version->stats ? &*input->version->stats : nullptr;
}

}  // namespace

std::vector<Taint> LossScaler::follow(const Work& work) {
  is_in_use_ |= work.traits.scaler_part != Traits::ScalerPart::none;
  if (work.traits.scaler_part == Traits::ScalerPart::checks_gradients) {
    for (const Input& input : work.inputs) {
      for (const Taint& taint : taints_of(input)) {
        taint.birth->fate.was_given_to_scaler = true;
        add_taint(seen_, taint);
      }
    }
    // A scaler that updates its scale on the host shows it only here.
    if (const Stats* scale = stats_of(work, Input::Role::scale)) {
      if (scale->max > 1) seen_.clear();
      return std::exchange(seen_, {});
    }
  }
  if (work.traits.scaler_part != Traits::ScalerPart::updates_scale) return {};

  // The scale is read here because, with a fused optimizer, the check is always given a scale of 1.
  const Stats* scale = stats_of(work, Input::Role::scale);
  const Stats* overflowed = stats_of(work, Input::Role::overflow_flag);
  const bool is_incurable = scale && overflowed && scale->max <= 1 && overflowed->max > 0;
  if (!is_incurable) seen_.clear();
  return std::exchange(seen_, {});
}

}  // namespace nanwatch
