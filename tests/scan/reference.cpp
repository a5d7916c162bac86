#include "tests/scan/reference.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstring>

namespace nanwatch::test {
namespace {

DType part_type(DType dtype) {
  if (dtype == DType::c128) return DType::f64;
  if (dtype == DType::c64) return DType::f32;
  return dtype == DType::c32 ? DType::f16 : dtype;
}

double minifloat(uint64_t bits, int exponent_bits, int mantissa_bits, int bias, bool ieee) {
  const int mantissa = bits & ((1 << mantissa_bits) - 1);
  const int exponent = (bits >> mantissa_bits) & ((1 << exponent_bits) - 1);
  const double sign = bits >> (exponent_bits + mantissa_bits) ? -1 : 1;
  if (ieee && exponent == (1 << exponent_bits) - 1) return mantissa != 0 ? NAN : sign * INFINITY;
  if (exponent == 0) return sign * std::ldexp(mantissa, 1 - bias - mantissa_bits);
  return sign * std::ldexp(mantissa + (1 << mantissa_bits), exponent - bias - mantissa_bits);
}

uint64_t sign_bit(DType dtype) {
  return uint64_t{1} << (part_bytes(dtype) * 8 - 1);
}

// Of either sign, within a few powers of two of 1, and zero one time in eight.
uint64_t ordinary_bits(DType dtype, Random& random) {
  const uint64_t sign = sign_bit(dtype);
  const uint64_t draw = random();
  if (draw % 8 == 0) return 0;
  const uint64_t spread = sign >> (part_bytes(dtype) == 1 ? 1 : part_bytes(dtype) == 8 ? 8 : 5);
  return (draw & 8 ? sign : 0) | (sign / 2 - spread / 2 + (draw >> 4) % spread);
}

uint64_t special_bits(DType dtype, Random& random) {
  const uint64_t sign = sign_bit(dtype);
  // The longest run of leading ones that is not a NaN: Inf, if the format has one.
  uint64_t top = sign - 1;
  while (std::isnan(decode(dtype, top))) top &= top - 1;
  const uint64_t choices[] = {nan_bits(dtype), top, top - 1, top + 1, 0, 1};
  return (choices[random() % std::size(choices)] & (2 * sign - 1)) | (random() % 2 ? sign : 0);
}

struct Expected {
  Stats stats;
  double mean_magnitude = 0;
};

Expected work_out(const Sample& sample, const Sample* before) {
  const DType dtype = sample.view.dtype;
  const uint32_t bytes = info(dtype).bytes;
  const uint32_t part_size = part_bytes(dtype);
  Stats stats{.numel = sample.view.numel(), .min = NAN, .max = NAN, .smallest = INFINITY};
  long double sum = 0;
  long double magnitudes = 0;
  uint64_t parts = 0;
  for (uint64_t element = 0; element < stats.numel; ++element) {
    const uint64_t offset = sample.view.address_of(element);
    const uint32_t count = bytes / part_size;
    double values[2] = {0, 0};
    for (uint32_t part = 0; part < count; ++part) {
      uint64_t bits = 0;
      std::memcpy(&bits, &sample.bytes[offset + part * part_size], part_size);
      values[part] = decode(dtype, bits);
      if (std::isnan(values[part])) values[part] = NAN;  // fmin() does not pass over a signalling one
    }
    const bool nan = std::isnan(values[0]) || std::isnan(values[1]);
    const bool infinite = std::isinf(values[0]) || std::isinf(values[1]);
    if (nan || infinite) {
      if (before != nullptr && std::memcmp(&before->bytes[offset], &sample.bytes[offset], bytes) == 0) {
        ++stats.num_stale;
        continue;
      }
      if (stats.finite()) stats.first_bad = element;
      stats.last_bad = element;
      if (sample.slice_length != 0) stats.bad_slices |= uint64_t{1} << element / sample.slice_length;
    }
    stats.num_nan += nan;
    if (infinite) ++(values[std::isinf(values[0]) ? 0 : 1] > 0 ? stats.num_pos_inf : stats.num_neg_inf);
    stats.num_zero += values[0] == 0 && values[1] == 0;
    if (values[0] != 0) stats.smallest = std::fmin(stats.smallest, std::fabs(values[0]));
    for (uint32_t part = 0; part < count; ++part, ++parts) {
      stats.min = std::fmin(stats.min, values[part]);
      stats.max = std::fmax(stats.max, values[part]);
      sum += values[part];
      magnitudes += std::fabs(values[part]);
    }
  }
  stats.mean = static_cast<double>(sum / parts);
  return {stats, static_cast<double>(magnitudes / parts)};
}

void expect_same(double actual, double expected, const char* name) {
  EXPECT_TRUE(actual == expected || (std::isnan(actual) && std::isnan(expected)))
      << name << " is " << actual << ", not " << expected;
}

}  // namespace

uint32_t part_bytes(DType dtype) {
  return info(part_type(dtype)).bytes;
}

double decode(DType dtype, uint64_t bits) {
  switch (part_type(dtype)) {
    case DType::f64:
      return std::bit_cast<double>(bits);
    case DType::f32:
      return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case DType::f16:
      return minifloat(bits, 5, 10, 15, true);
    case DType::bf16:
      return minifloat(bits, 8, 7, 127, true);
    case DType::e5m2:
      return minifloat(bits, 5, 2, 15, true);
    case DType::e4m3:
      return (bits & 0x7f) == 0x7f ? NAN : minifloat(bits, 4, 3, 7, false);
    case DType::e4m3fnuz:
      return bits == 0x80 ? NAN : minifloat(bits, 4, 3, 8, false);
    default:
      return bits == 0x80 ? NAN : minifloat(bits, 5, 2, 16, false);
  }
}

uint64_t nan_bits(DType dtype) {
  return dtype == DType::e4m3fnuz || dtype == DType::e5m2fnuz ? 0x80 : sign_bit(dtype) - 1;
}

View Sample::at(uint64_t base) const {
  View moved = view;
  moved.address += base;
  return moved;
}

void Sample::set(uint64_t element, uint64_t bits) {
  const uint32_t size = part_bytes(view.dtype);
  for (uint32_t offset = 0; offset < info(view.dtype).bytes; offset += size) {
    std::memcpy(&bytes[view.address_of(element) + offset], &bits, size);
  }
}

std::string Sample::describe() const {
  std::string text = std::string(info(view.dtype).name) + " at " + std::to_string(view.address);
  for (int axis = 0; axis < view.rank; ++axis) {
    text += ", " + std::to_string(view.sizes[axis]) + " by " + std::to_string(view.strides[axis]);
  }
  return text;
}

void fill(Sample& sample, Content content, Random& random) {
  const DType dtype = sample.view.dtype;
  const uint32_t size = part_bytes(dtype);
  const uint32_t bytes = info(dtype).bytes;
  const uint64_t numel = sample.view.numel();
  uint64_t bits = 0;
  uint64_t run_left = 0;
  for (uint64_t element = 0; element < numel; ++element) {
    const uint64_t address = sample.view.address_of(element);
    for (uint32_t offset = 0; offset < bytes; offset += size) {
      if (content == Content::any_bits) {
        bits = random();
      } else if (content != Content::runs) {
        const bool special = content == Content::few_specials && random() % numel < 3;
        bits = special ? special_bits(dtype, random) : ordinary_bits(dtype, random);
      } else if (run_left-- == 0) {
        run_left = random() % (random() % 2 ? 20 : numel);
        bits = random() % 4 ? special_bits(dtype, random) : ordinary_bits(dtype, random);
      }
      std::memcpy(&sample.bytes[address + offset], &bits, size);
    }
  }
}

static Sample sample_of(const View& view, Content content, Random& random) {
  Sample sample{view, Bytes(view.span().end + 16, part_bytes(view.dtype) == 1 ? nan_bits(view.dtype) : 0xff)};
  fill(sample, content, random);
  return sample;
}

Sample dense_sample(DType dtype, uint64_t numel, uint64_t offset, Content content, Random& random) {
  return sample_of(View::dense(offset, dtype, numel), content, random);
}

Sample random_sample(Random& random) {
  const DType dtype = kAllDTypes[random() % std::size(kAllDTypes)];
  const auto content = static_cast<Content>(random() % 4);
  const uint64_t alignments[] = {1, part_bytes(dtype), info(dtype).bytes, info(dtype).bytes, 16};
  const uint64_t offset = random() % 16 * alignments[random() % std::size(alignments)];
  if (random() % 2) {
    const uint64_t bytes = 1 + random() % (uint64_t{8} << random() % 15);
    return dense_sample(dtype, 1 + bytes / info(dtype).bytes, offset, content, random);
  }
  const size_t rank = 1 + random() % View::kMaxRank;
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;
  auto stride = static_cast<int64_t>(random() % 2 ? 1 : 2 + random() % 3);
  for (size_t axis = 0; axis < rank; ++axis) {
    sizes.push_back(2 + random() % (axis == 0 ? 600 >> rank : rank > 3 ? 2 : 12));
    strides.push_back(stride);
    stride = stride * sizes.back() + 1 + random() % 4;
    if (random() % 2) stride = (stride + 15) / 16 * 16;
  }
  return sample_of(*View::strided(offset, dtype, sizes, strides), content, random);
}

void cut_into_slices(Sample& sample, Random& random) {
  const uint64_t slices = random() % 2 ? Stats::kSlices : 1 + random() % Stats::kSlices;
  sample.slice_length = (sample.view.numel() + slices - 1) / slices;
}

void expect_stats(const Stats& actual, const Sample& sample, bool smallest, const Sample* before) {
  SCOPED_TRACE(sample.describe());
  const auto [expected, mean_magnitude] = work_out(sample, before);
  EXPECT_EQ(actual.numel, expected.numel);
  EXPECT_EQ(actual.num_nan, expected.num_nan);
  EXPECT_EQ(actual.num_pos_inf, expected.num_pos_inf);
  EXPECT_EQ(actual.num_neg_inf, expected.num_neg_inf);
  EXPECT_EQ(actual.num_zero, expected.num_zero);
  EXPECT_EQ(actual.num_stale, expected.num_stale);
  EXPECT_EQ(actual.num_undecided, 0);
  EXPECT_EQ(actual.first_bad, expected.first_bad);
  EXPECT_EQ(actual.last_bad, expected.last_bad);
  EXPECT_EQ(actual.bad_slices, expected.bad_slices);
  expect_same(actual.min, expected.min, "min");
  expect_same(actual.max, expected.max, "max");
  expect_same(actual.smallest, smallest && sample.view.dtype == DType::f32 ? expected.smallest : INFINITY,
              "smallest");
  if (std::isfinite(expected.mean)) {
    const double precision = part_bytes(sample.view.dtype) == 8 ? 1e-12 : 2e-6;
    EXPECT_NEAR(actual.mean, expected.mean, precision * mean_magnitude + 1e-323);
  } else {
    expect_same(actual.mean, expected.mean, "mean");
  }
}

}  // namespace nanwatch::test
