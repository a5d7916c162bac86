#include "lineage/inheritance.h"

#include <algorithm>

#include "lineage/ledger.h"

namespace nanwatch {

std::vector<Taint> taints_of(const Input& input) {
  std::vector<Taint> taints = input.version->taints;
  if (input.version->by_comparison) {
    for (const Taint& taint : input.version->older) add_taint(taints, taint);
  }
  // Nothing says that the work reads the part of its bound that was never written.
  if (input.is_bound_only) {
    std::erase_if(taints, [](const Taint& taint) {
      return taint.birth->cause == Cause::uninitialised && taint.hops == 0;
    });
  }
  return taints;
}

bool enters_gradient(const Taint& taint, const Work& work, std::span<const Taint> inherited) {
  const Birth& birth = *taint.birth;
  const auto is_from_backward = [](const Taint& other) { return other.birth->site.phase == Phase::backward; };
  return work.site.phase == Phase::backward && !birth.site.left_out &&
         (birth.cause == Cause::input || birth.cause == Cause::constant) &&
         std::ranges::none_of(inherited, is_from_backward);
}

TensorFacts facts_of(const Input& input) {
  const Version& version = *input.version;
  return {input.name,    input.view, input.shape,
          version.stats, input.role, version.is_inferred && !version.stats};
}

}  // namespace nanwatch
