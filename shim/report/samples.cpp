#include "report/samples.h"

#include <fmt/format.h>

#include <algorithm>

namespace nanwatch {
namespace {

bool may_be_a_batch(const Birth& birth) {
  const Shape& shape = birth.output.shape;
  if (!shape.known || shape.rank == 0 || birth.site.phase == Phase::optimizer) return false;
  // A scan goes by address, so its first and last bound only the outermost dimension.
  for (int dim = 1; dim < shape.rank; ++dim) {
    if (shape.sizes[dim] > 1 && shape.strides[dim] > shape.strides[0]) return false;
  }
  // The gradient of a weight has a shape of its own.
  const auto has_its_shape = [&](const TensorFacts& input) { return input.shape.sizes == shape.sizes; };
  return birth.site.phase != Phase::backward || std::ranges::any_of(birth.inputs, has_its_shape);
}

bool holds_only_its_own(const Birth& birth) {
  const auto shares_a_kind = [&](const TensorFacts& input) {
    return input.stats && (Kinds::of(*input.stats) & birth.kinds).any();
  };
  return !Kinds::of(*birth.output.stats).without(birth.kinds).any() &&
         std::ranges::none_of(birth.inputs, shares_a_kind);
}

}  // namespace

std::optional<BadSamples> bad_samples_of(const Birth& birth) {
  if (!may_be_a_batch(birth) || !holds_only_its_own(birth)) return std::nullopt;
  const TensorFacts& output = birth.output;
  const auto rows = static_cast<uint64_t>(output.shape.sizes[0]);
  const uint64_t batch = birth.samples > 0 && rows % birth.samples == 0 ? birth.samples : rows;
  if (batch < 2 || output.shape.strides[0] == 0) return std::nullopt;

  const Stats& stats = *output.stats;
  const auto sample_of = [&](uint64_t element) { return output.index_of(element).front() / (rows / batch); };
  BadSamples samples{sample_of(stats.first_bad), sample_of(stats.last_bad), batch};
  const uint64_t bad = stats.num_nan + stats.num_inf();
  const bool is_one_run = bad == stats.last_bad - stats.first_bad + 1;
  // So many do not fit in fewer samples.
  if (is_one_run || bad > (samples.last - samples.first) * (stats.numel / batch)) {
    samples.has_all_between = true;
  } else if (bad == 2 || samples.last - samples.first < 2) {
    samples.has_all_between = false;
  }
  return samples;
}

std::string text_of(const BadSamples& samples) {
  const auto [first, last, batch, has_all_between] = samples;
  std::string which = fmt::format("{} and {}", first, last);
  if (first == last) {
    which = std::to_string(first);
  } else if (last - first > 1 && has_all_between.value_or(false)) {
    which = fmt::format("{} to {}", first, last);
  }
  return fmt::format("{}{} of the {} along the first dimension", which,
                     has_all_between.has_value() ? "" : ", and perhaps some between them,", batch);
}

}  // namespace nanwatch
