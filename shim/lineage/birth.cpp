#include "lineage/birth.h"

#include <algorithm>
#include <tuple>

namespace nanwatch {

bool is_more_suspect(const Taint& a, const Taint& b) {
  const auto rank = [](const Taint& taint) {
    const Birth& birth = *taint.birth;
    return std::tuple(birth.site.left_out, birth.is_mask(), birth.cause, !taint.kinds.nan, birth.sequence);
  };
  return rank(a) < rank(b);
}

void add_taint(std::vector<Taint>& taints, const Taint& taint) {
  constexpr size_t kMaxTaints = 6;
  const auto same = std::ranges::find(taints, taint.birth, &Taint::birth);
  if (same == taints.end()) {
    taints.push_back(taint);
  } else {
    if (taint.kinds.nan && !same->kinds.nan) same->path = taint.path;
    same->kinds = same->kinds | taint.kinds;
    same->range = {std::min(same->range.begin, taint.range.begin),
                   std::max(same->range.end, taint.range.end)};
    same->hops = std::max(same->hops, taint.hops);
  }
  std::ranges::sort(taints, is_more_suspect);
  if (taints.size() <= kMaxTaints) return;

  // A kind that lost its last taint would look newly born in the next operator.
  const auto is_covered = [&](const Taint& candidate) {
    Kinds others;
    for (const Taint& other : taints) {
      if (&other != &candidate) others = others | other.kinds;
    }
    return !candidate.kinds.without(others).any();
  };
  taints.erase(std::prev(std::find_if(taints.rbegin(), taints.rend(), is_covered).base()));
}

}  // namespace nanwatch
