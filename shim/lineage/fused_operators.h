// For work that a compiler has made out of several of a framework's operators.
#pragma once

#include "lineage/work.h"

namespace nanwatch {

// What a replay saw making a value.
struct SeenOperation {
  std::string_view name;  // as in Explanation::Step
  std::vector<double> operands;
  std::vector<uint64_t> reads;
};

class FusedOperators {
 public:
  // Gives a computed birth the site and the reason of the operator that is likeliest to have made it, going
  // by what the work's inputs held. It runs under the engine's lock.
  virtual void narrow_down(const Work& work, Birth& birth) const = 0;
  // That operator's risk of having made a NaN, or an Inf, on the scale of Risks. It too runs under the lock.
  virtual int risk_of(const Work& work, int output_number, bool is_nan) const = 0;
  // Makes `site` that of the operators which fit what was seen, the likeliest first. False if none does.
  virtual bool identify(const SeenOperation& seen, const Birth& birth, WorkSite& site) const = 0;

 protected:
  ~FusedOperators() = default;
};

}  // namespace nanwatch
