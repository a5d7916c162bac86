// What a scan should find, worked out plainly on the host, and data to try it on.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "memory/stats.h"
#include "memory/view.h"

namespace nanwatch::test {

using Bytes = std::vector<uint8_t>;
using Random = std::mt19937_64;

inline constexpr DType kAllDTypes[] = {DType::f64,  DType::f32,  DType::f16,      DType::bf16,
                                       DType::e4m3, DType::e5m2, DType::e4m3fnuz, DType::e5m2fnuz,
                                       DType::c128, DType::c64,  DType::c32};

// A view of some host bytes: its address is an offset into them.
struct Sample {
  View view;
  Bytes bytes;
  uint32_t slice_length = 0;

  View at(uint64_t base) const;
  void set(uint64_t element, uint64_t bits);  // of every part
  std::string describe() const;
};

// A part is a real element, or one half of a complex one.
uint32_t part_bytes(DType dtype);
double decode(DType dtype, uint64_t bits);
uint64_t nan_bits(DType dtype);

enum class Content { ordinary, few_specials, any_bits, runs };

void fill(Sample& sample, Content content, Random& random);
// The bytes that are not elements read as NaN.
Sample dense_sample(DType dtype, uint64_t numel, uint64_t offset, Content content, Random& random);
Sample random_sample(Random& random);
void cut_into_slices(Sample& sample, Random& random);

// `before` is what a snapshot with room for everything saw.
void expect_stats(const Stats& actual, const Sample& sample, bool smallest = false,
                  const Sample* before = nullptr);

}  // namespace nanwatch::test
