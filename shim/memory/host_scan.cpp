// Elements are widened a run at a time, and each run is added up by one vectorised loop.
#include "memory/host_scan.h"

#include <array>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <limits>

#include "memory/widen.h"

// The sanitizers' runtimes are not ready when the loader picks a clone.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || defined(__clang__)
#define NANWATCH_VECTORISED
#else
#define NANWATCH_VECTORISED [[gnu::target_clones("avx2", "default")]]
#endif

namespace nanwatch {
namespace {

constexpr size_t kRun = 512;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <class Stored, class Widen>
[[gnu::always_inline]] inline void widen_with(const std::byte* first, size_t step, size_t count,
                                              double* values, Widen widen) {
  const auto load = [&](size_t offset) {
    Stored stored;
    std::memcpy(&stored, first + offset, sizeof stored);
    return widen(stored);
  };
  if (step != sizeof(Stored)) {
    for (size_t number = 0; number < count; ++number) values[number] = load(number * step);
    return;
  }
#pragma omp simd
  for (size_t number = 0; number < count; ++number) values[number] = load(number * sizeof(Stored));
}

// Of a complex type, one part of each element.
NANWATCH_VECTORISED void widen_run(DType dtype, const std::byte* first, size_t step, size_t count,
                                   double* values) {
  const auto same = [](auto value) { return value; };
  switch (dtype) {
    case DType::f64:
    case DType::c128:
      return widen_with<double>(first, step, count, values, same);
    case DType::f32:
    case DType::c64:
      return widen_with<float>(first, step, count, values, same);
    case DType::f16:
    case DType::c32:
      return widen_with<uint16_t>(first, step, count, values, [](uint16_t bits) { return widen_half(bits); });
    case DType::bf16:
      return widen_with<uint16_t>(first, step, count, values,
                                  [](uint16_t bits) { return widen_bfloat(bits); });
    default:
      return widen_with<uint8_t>(first, step, count, values,
                                 [&](uint8_t bits) { return widen_byte(bits, dtype); });
  }
}

// Counts its zeros. Each value adds its share of the mean, so that the sum cannot overflow.
NANWATCH_VECTORISED uint64_t add_run(const double* values, size_t count, double share, Stats& stats) {
  double least = stats.min;
  double most = stats.max;
  double smallest = stats.smallest;
  double sum = 0;
  uint64_t zeros = 0;
#pragma omp simd reduction(min : least, smallest) reduction(max : most) reduction(+ : sum, zeros)
  for (size_t number = 0; number < count; ++number) {
    const double value = values[number];
    const double magnitude = value == 0 ? kInfinity : std::fabs(value);
    least = value < least ? value : least;
    most = value > most ? value : most;
    smallest = magnitude < smallest ? magnitude : smallest;
    sum += value * share;
    zeros += value == 0;
  }
  stats.min = least;
  stats.max = most;
  stats.smallest = smallest;
  stats.mean += sum;
  return zeros;
}

// `second` is all zeros for a real type.
void count_non_finite(const double* first, const double* second, size_t count, uint64_t number_of_first,
                      uint32_t slice_length, Stats& stats) {
  for (size_t number = 0; number < count; ++number) {
    if (std::isfinite(first[number]) && std::isfinite(second[number])) continue;
    if (stats.finite()) stats.first_bad = number_of_first + number;
    stats.last_bad = number_of_first + number;
    if (slice_length != 0) stats.bad_slices |= uint64_t{1} << stats.last_bad / slice_length;
    const double infinite = std::isinf(first[number]) ? first[number] : second[number];
    stats.num_nan += std::isnan(first[number]) || std::isnan(second[number]);
    stats.num_pos_inf += infinite == kInfinity;
    stats.num_neg_inf += infinite == -kInfinity;
  }
}

// The program may trap on NaN, flush subnormals, or look at the flags afterwards.
class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    std::fegetenv(&programs_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultArithmetic() { std::fesetenv(&programs_); }
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;

 private:
  std::fenv_t programs_{};
};

}  // namespace

Stats scan_on_host(const View& view, uint32_t slice_length) {
  const DefaultArithmetic arithmetic;
  const bool is_complex = view.dtype >= DType::c128;
  const size_t bytes = info(view.dtype).bytes;
  Stats stats{.numel = view.numel(), .min = kInfinity, .max = -kInfinity, .smallest = kInfinity};
  const double share = 1 / (static_cast<double>(stats.numel) * (is_complex ? 2 : 1));
  std::array<double, kRun> first;
  std::array<double, kRun> second{};
  for (uint64_t done = 0, count = 0; done < stats.numel; done += count) {
    count = std::min<uint64_t>(kRun, view.sizes[0] - done % view.sizes[0]);
    const auto* const start = reinterpret_cast<const std::byte*>(view.address_of(done));
    widen_run(view.dtype, start, view.strides[0] * bytes, count, first.data());
    uint64_t zeros = add_run(first.data(), count, share, stats);
    if (is_complex) {
      widen_run(view.dtype, start + bytes / 2, view.strides[0] * bytes, count, second.data());
      add_run(second.data(), count, share, stats);
      zeros = 0;
      for (size_t number = 0; number < count; ++number) zeros += first[number] == 0 && second[number] == 0;
    }
    stats.num_zero += zeros;
    if (!std::isfinite(stats.mean))
      count_non_finite(first.data(), second.data(), count, done, slice_length, stats);
  }
  if (view.dtype != DType::f32) stats.smallest = kInfinity;
  if (stats.min > stats.max) stats.min = stats.max = NAN;
  if (!std::isnan(stats.mean)) stats.mean = std::clamp(stats.mean, stats.min, stats.max);
  return stats;
}

}  // namespace nanwatch
