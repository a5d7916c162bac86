// Follows values through a whole program, to tell what part it plays in training.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "adapters/xla/thunk.h"

namespace nanwatch::xla {

struct Training {
  bool has_gradient = false;
  bool has_update = false;          // it does arithmetic on a gradient, and returns the result
  bool tests_for_overflow = false;  // as a loss scaler does, so that an Inf may be read on purpose
  // For each of its results. Empty if they could not be found.
  std::vector<bool> follows_gradient;
  std::optional<size_t> loss;  // the one differentiated scalar among them
};

using ThunkFinder = std::function<const Thunk*(const Listed&)>;

Training part_in_training(const Listing& listing, Origins& origins, const ThunkFinder& thunk_of);

// Whether each instruction lies outside every fusion, in the listing's order.
std::vector<bool> unfused_in(const Listing& listing);

}  // namespace nanwatch::xla
