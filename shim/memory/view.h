// A typed set of elements in device memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "kernels/dtype.h"

namespace nanwatch {

// The bytes [begin, end).
struct Range {
  uint64_t begin = 0;
  uint64_t end = 0;

  uint64_t bytes() const { return end - begin; }
  bool empty() const { return end <= begin; }
  bool overlaps(Range other) const { return begin < other.end && other.begin < end; }
  bool contains(Range other) const { return begin <= other.begin && other.end <= end; }
  Range within(Range bound) const { return {std::max(begin, bound.begin), std::min(end, bound.end)}; }
  bool operator==(const Range&) const = default;
};

// Always in canonical form, so that a tensor equals its own transpose or reshape: dimensions are ordered
// by stride, smallest first; those that touch are merged; broadcast ones and those of size 1 are dropped.
// Element i is the i-th in that order, with dimension 0 running fastest.
struct View {
  static constexpr int kMaxRank = 6;

  uint64_t address = 0;
  DType dtype = DType::f32;
  uint8_t rank = 1;
  std::array<uint64_t, kMaxRank> sizes{};
  std::array<uint64_t, kMaxRank> strides{};  // in elements

  static View dense(uint64_t address, DType dtype, uint64_t numel) {
    return {address, dtype, 1, {numel}, {1}};
  }
  // Nothing for a negative stride, or if more than kMaxRank dimensions remain.
  static std::optional<View> strided(uint64_t address, DType dtype, std::span<const int64_t> sizes,
                                     std::span<const int64_t> strides);

  bool is_dense() const { return rank == 1 && strides[0] == 1; }
  uint64_t numel() const;
  uint64_t address_of(uint64_t element) const;
  // From the first byte to the last, gaps included.
  Range span() const;
  bool operator==(const View&) const = default;
};

}  // namespace nanwatch
