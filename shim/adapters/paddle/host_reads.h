// Python reads a tensor through two of its methods: print, float, bool and tolist all call numpy. And an
// executor fetches its results.
#pragma once

#include "engine/adapter.h"

namespace nanwatch::paddle {

// Puts ours in front of them.
void wrap_reading_methods();

// While one lives, what the thread copies is being fetched from the older kind of program.
class InOlderFetch {
 public:
  InOlderFetch();
  ~InOlderFetch();
};

// As in Adapter.
std::optional<Adapter::CopySource> source_of_copy(Range bytes);

}  // namespace nanwatch::paddle
