#include "outputs/coverage.h"

#include <algorithm>
#include <numeric>

namespace nanwatch::outputs {
namespace {

constexpr size_t kMaxProbes = 50'000;

// The end of a run that holds `position`, or `position` if none is found.
int64_t end_of_run(const Lattice& lattice, int64_t position) {
  int64_t rest = position - lattice.begin;
  if (rest < 0) return position;
  for (int i = lattice.rank - 1; i >= 0; --i) {
    rest -= std::min(rest / lattice.strides[i], lattice.counts[i] - 1) * lattice.strides[i];
  }
  return rest < lattice.width ? position - rest + lattice.width : position;
}

}  // namespace

Lattice lattice_of(const Affine& offset, uint32_t bytes, const Box& box) {
  std::array<std::pair<int64_t, int64_t>, kAxes> axes{};
  for (int axis = 0; axis < kAxes; ++axis) {
    if (box[axis].low == box[axis].high) continue;
    axes[axis] = {std::abs(offset.factors[axis]), box[axis].high - box[axis].low + 1};
  }
  std::ranges::sort(axes);
  Lattice lattice{.begin = static_cast<int64_t>(offset.range(box).low), .width = bytes};
  for (const auto& [stride, count] : axes) {
    const int top = lattice.rank - 1;
    if (stride == 0) continue;
    if (top < 0 && stride <= lattice.width) {
      lattice.width += stride * (count - 1);
    } else if (top >= 0 && stride == lattice.strides[top] * lattice.counts[top]) {
      lattice.counts[top] *= count;
    } else {
      lattice.strides[lattice.rank] = stride;
      lattice.counts[lattice.rank++] = count;
    }
  }
  return lattice;
}

// Walks from run to run. Once a stretch as long as the common period of its lattices is covered, so is
// everything up to where the first of them ends.
bool covers(std::span<const Lattice> lattices, int64_t begin, int64_t end) {
  int64_t position = begin;
  int64_t stretch_begin = begin;
  int64_t period = 1;
  int64_t horizon = INT64_MAX;
  for (size_t probes = 0; position < end; probes += lattices.size()) {
    const Lattice* best = nullptr;
    int64_t reach = position;
    for (const Lattice& lattice : lattices) {
      const int64_t run_end = end_of_run(lattice, position);
      if (run_end > reach) best = &lattice;
      reach = std::max(reach, run_end);
    }
    if (best == nullptr || probes > kMaxProbes) return false;
    position = reach;

    bool starts_afresh = best->rank == 0;
    if (!starts_afresh) {
      const int64_t stride = best->strides[best->rank - 1];
      horizon = std::min(horizon, best->begin + stride * best->counts[best->rank - 1]);
      starts_afresh = __builtin_mul_overflow(period / std::gcd(period, stride), stride, &period);
      if (!starts_afresh && position - stretch_begin >= period) position = std::max(position, horizon);
    }
    if (starts_afresh || position >= horizon) {
      stretch_begin = position;
      period = 1;
      horizon = INT64_MAX;
    }
  }
  return true;
}

}  // namespace nanwatch::outputs
