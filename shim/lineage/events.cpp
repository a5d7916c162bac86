#include "lineage/events.h"

#include <algorithm>

namespace nanwatch {

void Tally::add(uint64_t step) {
  first_step = count++ == 0 ? step : std::min(first_step, step);
  last_step = std::max(last_step, step);
  const auto place = std::ranges::lower_bound(steps, step);
  if (place == steps.end() ? steps.size() < kStepsKept : *place != step) steps.insert(place, step);
  if (steps.size() > kStepsKept) steps.pop_back();
}

void Tally::add(const Tally& other) {
  if (other.count == 0) return;
  const uint64_t total = count + other.count;
  for (const uint64_t step : other.steps) add(step);
  add(other.first_step);
  last_step = std::max(last_step, other.last_step);
  count = total;
}

}  // namespace nanwatch
