// The rules that say when a non-finite value has done harm.
#pragma once

#include <vector>

#include "lineage/events.h"
#include "lineage/work.h"

namespace nanwatch {

class EscapeRules {
 public:
  // The escapes through work whose inputs and outputs have their taints, most suspect taint first.
  std::vector<Finding> apply(const Work& work);
  bool scaler_in_use() const { return scaler_in_use_; }

 private:
  void follow_scaler(const Work& work, std::vector<Finding>& findings);

  bool scaler_in_use_ = false;
  std::vector<Taint> seen_by_scaler_;  // since its last update
};

}  // namespace nanwatch
