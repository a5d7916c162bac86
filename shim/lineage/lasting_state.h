// The state rule for what is found standing in a model or an optimizer. A tensor often becomes state only
// after it has been written, as in `self.mean = 0.9 * self.mean + ...`, so its writer cannot tell.
#pragma once

#include <string>
#include <vector>

#include "lineage/events.h"
#include "lineage/loss_scaler.h"

namespace nanwatch {

// A tensor that the program keeps from step to step, and the name that it has there.
struct StateTensor {
  View view;  // dense
  bool is_on_host = false;
  Output::State state = Output::State::none;  // none for one that is only being saved
  std::string name;
};

// The findings for a tensor that holds these taints, most suspect first. Each is given only once.
// `is_last_look` as the program ends.
std::vector<Finding> escapes_into(const StateTensor& tensor, const std::vector<Taint>& taints,
                                  const LossScaler& scaler, bool is_last_look);

}  // namespace nanwatch
