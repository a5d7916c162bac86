// Dynamic loss scaling lets gradients overflow on purpose, skips that step and lowers the scale. So an
// overflow is harmless, until the scale has fallen to 1 and steps are still being skipped.
#pragma once

#include <vector>

#include "lineage/work.h"

namespace nanwatch {

class LossScaler {
 public:
  // Give it all judged work. Returns the taints that have made it skip a step which no scale could save.
  std::vector<Taint> follow(const Work& work);

  // Whether it was born in a gradient that the scaler will check before anything uses it.
  bool will_discard(const Birth& birth) const { return is_in_use_ && birth.site.phase == Phase::backward; }

 private:
  bool is_in_use_ = false;
  std::vector<Taint> seen_;  // in the gradients, since the last update of the scale
};

}  // namespace nanwatch
