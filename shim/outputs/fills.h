// Finds the non-finite values that a kernel stores on purpose.
#pragma once

#include <utility>
#include <vector>

#include "outputs/trace.h"
#include "outputs/value_types.h"

namespace nanwatch::outputs {

// A literal, or a parameter that may be non-finite, that reaches a store with no arithmetic on the way.
struct Fill {
  FloatClass literal = FloatClass::finite;  // finite for a parameter
  uint32_t offset = 0;                      // of the parameter's value in the packed arguments
  DType dtype = DType::f32;
  bool negated = false;
  std::vector<std::pair<NodeId, bool>> tests;  // it is stored only if each node has that value
  NodeId condition = kNoNode;                  // `tests` as one term of a formula; set by the planner

  bool operator==(const Fill&) const = default;
};

// Leaves out the results that math functions pick for special arguments, as for logf(0). Every node that
// is looked at is taken from `budget`; when that runs out, nothing more is found.
std::vector<Fill> find_fills(const Trace& trace, const ValueTypes& types, NodeId stored, DType dtype,
                             int64_t& budget);

}  // namespace nanwatch::outputs
