// Follows values through a whole program, to tell what part it plays in training.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "adapters/xla/thunk.h"

namespace nanwatch::xla {

// What the results of one call are to training.
struct Roles {
  std::vector<bool> follows_gradient;
  std::optional<size_t> loss;  // the one differentiated scalar among them
};

struct Training {
  struct Result {
    Array array;
    bool follows_gradient = false;
    bool may_be_loss = false;
  };

  bool has_gradient = false;
  bool has_update = false;          // it does arithmetic on a gradient, and returns the result
  bool tests_for_overflow = false;  // as a loss scaler does, so that an Inf may be read on purpose
  std::vector<Result> results;      // empty if they could not be found
  // False where there are so many that XLA cut their list off. They are then told apart by their shapes.
  bool is_in_order = true;

  Roles roles_of(std::span<const Array> returned) const;
};

using ThunkFinder = std::function<const Thunk*(const Listed&)>;

Training part_in_training(const Listing& listing, Origins& origins, const ThunkFinder& thunk_of);

// Whether each instruction lies outside every fusion, in the listing's order.
std::vector<bool> unfused_in(const Listing& listing);

}  // namespace nanwatch::xla
