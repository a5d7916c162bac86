#include "lineage/birth.h"

#include <algorithm>
#include <tuple>

namespace nanwatch {

bool is_more_suspect(const Mark& a, const Mark& b) {
  const auto rank = [](const Mark& mark) {
    const Birth& birth = *mark.birth;
    return std::tuple(birth.label.left_out, birth.is_mask(), birth.cause, !mark.kinds.nan, birth.sequence);
  };
  return rank(a) < rank(b);
}

void add_mark(std::vector<Mark>& marks, const Mark& mark) {
  constexpr size_t kMaxMarks = 6;
  const auto same = std::ranges::find(marks, mark.birth, &Mark::birth);
  if (same == marks.end()) {
    marks.push_back(mark);
  } else {
    if (mark.kinds.nan && !same->kinds.nan) same->path = mark.path;
    same->kinds = same->kinds | mark.kinds;
    same->range = {std::min(same->range.begin, mark.range.begin), std::max(same->range.end, mark.range.end)};
    same->hops = std::max(same->hops, mark.hops);
  }
  std::ranges::sort(marks, is_more_suspect);
  if (marks.size() <= kMaxMarks) return;

  // A kind that lost its last mark would look newly born in the next operator.
  const auto is_covered = [&](const Mark& candidate) {
    Kinds others;
    for (const Mark& other : marks) {
      if (&other != &candidate) others = others | other.kinds;
    }
    return !candidate.kinds.without(others).any();
  };
  marks.erase(std::prev(std::find_if(marks.rbegin(), marks.rend(), is_covered).base()));
}

}  // namespace nanwatch
