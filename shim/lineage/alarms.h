// What each scan should raise the alarm for. A site that is known for masks or large values raises none for
// them, since an alarm makes the gated scans run, and slowly. Not thread-safe.
#pragma once

#include <unordered_map>

#include "kernels/sightings.h"
#include "lineage/work.h"

namespace nanwatch {

Sightings sightings_in(const Stats& stats);

class Alarms {
 public:
  Sightings armed_for(const Work& work, int output_number) const;
  void note(const Work& work, int output_number, const Stats& stats);

 private:
  struct Habit {
    Sightings seen = 0;
    uint32_t quiet_scans = 0;
  };

  std::unordered_map<uint64_t, Habit> habits_;
};

}  // namespace nanwatch
