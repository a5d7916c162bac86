// Proves that accesses leave no byte of a range out.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "outputs/affine.h"

namespace nanwatch::outputs {

// Runs of `width` bytes, at begin + sum(k[i] * strides[i]) for each k[i] below counts[i].
struct Lattice {
  int64_t begin = 0;
  int64_t width = 0;
  int rank = 0;
  std::array<int64_t, kAxes> strides{};  // ascending
  std::array<int64_t, kAxes> counts{};
};

// The bytes that an access of `bytes` touches across the box. `offset` must be exact, and its range far
// from overflowing.
Lattice lattice_of(const Affine& offset, uint32_t bytes, const Box& box);

// Whether the lattices hold every byte from `begin` up to `end`. False too if the proof takes too long.
bool covers(std::span<const Lattice> lattices, int64_t begin, int64_t end);

}  // namespace nanwatch::outputs
