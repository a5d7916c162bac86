#pragma once

#include "base/guarded.h"

namespace nanwatch::mindspore {

// The one table of its type, made on first use and never destroyed. No other lock may be taken under its own.
template <class Table>
Guarded<Table>& lasting() {
  static Guarded<Table>* const table = [] {
    auto* const made = new Guarded<Table>;
    made->hold_across_forks();
    return made;
  }();
  return *table;
}

}  // namespace nanwatch::mindspore
