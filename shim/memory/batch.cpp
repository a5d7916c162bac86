#include "memory/batch.h"

#include "memory/stats.h"

namespace nanwatch {

std::optional<SampleBatch> SampleBatch::of(const View& view, const Shape& shape, uint64_t outer_samples) {
  if (!shape.known || shape.rank == 0 || shape.sizes[0] < 2 || shape.strides[0] == 0) return std::nullopt;
  // A scan goes by address.
  for (int dim = 1; dim < shape.rank; ++dim) {
    if (shape.sizes[dim] > 1 && shape.strides[dim] > shape.strides[0]) return std::nullopt;
  }
  const auto rows = static_cast<uint64_t>(shape.sizes[0]);
  const uint64_t samples = outer_samples > 0 && rows % outer_samples == 0 ? outer_samples : rows;
  const uint64_t numel = view.numel();
  if (samples < 2 || numel == 0 || numel % samples != 0) return std::nullopt;
  return SampleBatch{samples, numel / samples};
}

uint64_t SampleBatch::samples_per_slice() const {
  return (samples + Stats::kSlices - 1) / Stats::kSlices;
}

uint32_t slice_length_of(const View& view, const Shape& shape, uint64_t outer_samples) {
  const std::optional<SampleBatch> batch = SampleBatch::of(view, shape, outer_samples);
  if (!batch || batch->samples * batch->sample_length > UINT32_MAX) return 0;
  return static_cast<uint32_t>(batch->samples_per_slice() * batch->sample_length);
}

}  // namespace nanwatch
