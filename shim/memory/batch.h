// A tensor seen as a batch of samples, and the slices by which a scan tells which samples are bad.
#pragma once

#include <cstdint>
#include <optional>

#include "memory/shape.h"
#include "memory/view.h"

namespace nanwatch {

struct SampleBatch {
  uint64_t samples = 0;
  uint64_t sample_length = 0;  // in elements

  // `outer_samples` is the size of a batch that an operator may have flattened into the first dimension, or
  // 0. Nothing unless there are several samples, and a scan meets them one after another.
  static std::optional<SampleBatch> of(const View& view, const Shape& shape, uint64_t outer_samples);

  uint64_t samples_per_slice() const;
};

// What to ask a scan for: see Stats::bad_slices. 0 for a tensor that is no batch, or is too large.
uint32_t slice_length_of(const View& view, const Shape& shape, uint64_t outer_samples);

}  // namespace nanwatch
