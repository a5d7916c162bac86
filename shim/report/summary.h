// What is said when the program ends.
#pragma once

#include <string>
#include <vector>

#include "lineage/coverage.h"
#include "lineage/verdict.h"

namespace nanwatch {

struct Summary {
  uint64_t steps = 0;
  bool is_stopped = false;
  std::vector<std::string> unmatched;
  Coverage coverage;
  std::vector<Lingering> lingering;
};

// Empty if every launch was checked and there is nothing to tell.
std::string text_of(const Summary& summary);

}  // namespace nanwatch
