// How much of the program was really looked at.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "lineage/work_site.h"

namespace nanwatch {

struct Coverage {
  struct Gap {
    std::string_view op;
    std::string_view kernel;
    std::string_view why;
    auto operator<=>(const Gap&) const = default;
  };

  uint64_t launches = 0;
  uint64_t checked = 0;   // scanned, inferred, or known to write no floats
  uint64_t inferred = 0;  // an output was known to be finite from the scans of what it was made from
  uint64_t missed_by_wrappers = 0;
  uint64_t outside_window = 0;  // of --steps, or during a pause
  uint64_t unchecked_uses = 0;  // losses, decisions and copies to the host whose input was not scanned
  std::map<Gap, uint64_t> gaps;

  // Whatever is not known to be checked: a result that never came counts too.
  uint64_t unchecked() const { return launches - checked; }

  // `why` must be interned or a literal.
  void add_gap(const WorkSite& site, std::string_view why, uint64_t count = 1) {
    if (count > 0) gaps[{site.op, site.kernel, why}] += count;
  }

  std::vector<std::pair<Gap, uint64_t>> commonest_gaps(size_t most) const {
    std::vector<std::pair<Gap, uint64_t>> ranked(gaps.begin(), gaps.end());
    std::ranges::stable_sort(ranked, std::greater{}, &std::pair<Gap, uint64_t>::second);
    ranked.resize(std::min(most, ranked.size()));
    return ranked;
  }
};

}  // namespace nanwatch
