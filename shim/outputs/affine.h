// Linear functions of a thread's indices and loop counters, over a box of their values.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace nanwatch::outputs {

using Wide = __int128;

inline constexpr int kIndexAxes = 6;  // threadIdx, then blockIdx
inline constexpr int kLoopAxes = 4;   // one loop counter for each depth of nesting
inline constexpr int kAxes = kIndexAxes + kLoopAxes;
inline constexpr int64_t kEndless = int64_t{1} << 42;  // iterations of a loop that has no known end

// Both ends are included.
template <typename T>
struct Interval {
  T low = 0;
  T high = 0;
};

// A set of threads and loop iterations: the range of each index and counter.
using Box = std::array<Interval<int64_t>, kAxes>;

// base + sum(factors[axis] * x[axis]) + something from 0 to slack.
struct Affine {
  int64_t base = 0;
  int64_t slack = 0;
  std::array<int64_t, kAxes> factors{};
  bool is_known = true;

  static Affine unknown() { return {.is_known = false}; }
  static Affine between(Wide low, Wide high);
  static Affine of(Wide value) { return between(value, value); }
  static Affine axis(int axis, const Box& box);

  bool is_exact() const { return is_known && slack == 0; }
  std::optional<int64_t> constant() const;
  Interval<Wide> range(const Box& box) const;
};

// Arithmetic gives Affine::unknown() on overflow.
Affine operator+(const Affine& a, const Affine& b);
Affine operator-(const Affine& a, const Affine& b);
Affine operator*(const Affine& a, int64_t factor);
// A function whose values include those of both `a` and `b`.
Affine hull(const Affine& a, const Affine& b, const Box& box);

// The divisor must be positive.
Wide floor_divide(Wide dividend, Wide divisor);

// Splits a box in two, between x[axis] = first_above - 1 and first_above.
struct Cut {
  int axis = 0;
  int64_t first_above = 0;
};

// A cut that leaves `value < limit` decided on one side, if there is one.
std::optional<Cut> find_cut(const Affine& value, Wide limit, const Box& box);

}  // namespace nanwatch::outputs
