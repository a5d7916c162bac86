// The adapter's tables. Each lasts for good, since TensorFlow's threads run on while the process exits.
#pragma once

#include "base/guarded.h"

namespace nanwatch::tensorflow {

// The one table of that type. Take neither the GIL nor another lock while it is locked.
template <class Contents>
Guarded<Contents>& table() {
  static auto* const instance = [] {
    auto* const made = new Guarded<Contents>;
    made->hold_across_forks();
    return made;
  }();
  return *instance;
}

}  // namespace nanwatch::tensorflow
