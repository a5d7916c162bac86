#include "report/samples.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "memory/batch.h"

namespace nanwatch {
namespace {

constexpr size_t kRangesShown = 12;

bool may_be_a_batch(const Birth& birth) {
  // The gradient of a weight has a shape of its own.
  const auto has_its_shape = [&](const TensorFacts& input) {
    return input.shape.sizes == birth.output.shape.sizes;
  };
  return birth.site.phase != Phase::optimizer &&
         (birth.site.phase != Phase::backward || std::ranges::any_of(birth.inputs, has_its_shape));
}

bool holds_only_its_own(const Birth& birth) {
  const auto shares_a_kind = [&](const TensorFacts& input) {
    return input.stats && (Kinds::of(*input.stats) & birth.kinds).any();
  };
  return !Kinds::of(*birth.output.stats).without(birth.kinds).any() &&
         std::ranges::none_of(birth.inputs, shares_a_kind);
}

void append(std::vector<SampleRange>& ranges, SampleRange range) {
  if (range.first > range.last) return;
  if (ranges.empty() || ranges.back().last + 1 < range.first) {
    ranges.push_back(range);
  } else {
    ranges.back().last = range.last;
  }
}

// The samples after `ends.first` and before `ends.last` that lie in a bad slice.
std::vector<SampleRange> candidates_between(SampleRange ends, const SampleBatch& batch, const Stats& stats) {
  if (ends.last - ends.first < 2) return {};
  const SampleRange inner{ends.first + 1, ends.last - 1};
  if (stats.bad_slices == 0) return {inner};
  std::vector<SampleRange> ranges;
  const uint64_t width = batch.samples_per_slice();
  for (uint64_t slice = 0; slice < Stats::kSlices; ++slice) {
    if ((stats.bad_slices >> slice & 1) == 0) continue;
    append(ranges, {std::max(slice * width, inner.first), std::min(slice * width + width - 1, inner.last)});
  }
  return ranges;
}

uint64_t samples_in(std::span<const SampleRange> ranges) {
  uint64_t count = 0;
  for (const SampleRange& range : ranges) count += range.last - range.first + 1;
  return count;
}

std::string listed(std::span<const SampleRange> ranges) {
  const size_t shown = std::min(ranges.size(), kRangesShown);
  std::vector<std::string> items;
  for (const auto& [first, last] : ranges.first(shown)) {
    items.push_back(last > first + 1 ? fmt::format("{} to {}", first, last) : std::to_string(first));
    if (last == first + 1) items.push_back(std::to_string(last));
  }
  if (shown < ranges.size()) items.push_back(fmt::format("{} more", samples_in(ranges.subspan(shown))));
  if (items.size() < 2) return items.empty() ? "none" : items.front();
  return fmt::format("{} and {}", fmt::join(items.begin(), items.end() - 1, ", "), items.back());
}

}  // namespace

std::optional<BadSamples> bad_samples_of(const Birth& birth) {
  const std::optional<SampleBatch> batch =
      SampleBatch::of(birth.output.view, birth.output.shape, birth.samples);
  if (!batch || !may_be_a_batch(birth) || !holds_only_its_own(birth)) return std::nullopt;

  const Stats& stats = *birth.output.stats;
  const SampleRange ends{stats.first_bad / batch->sample_length, stats.last_bad / batch->sample_length};
  // A complex element may be counted both as NaN and as Inf.
  const uint64_t at_most = stats.num_nan + stats.num_inf();
  const uint64_t at_least =
      birth.output.view.dtype >= DType::c128 ? std::max(stats.num_nan, stats.num_inf()) : at_most;
  const std::vector<SampleRange> between =
      at_most > 2 ? candidates_between(ends, *batch, stats) : std::vector<SampleRange>{};
  const bool are_all_bad =
      (stats.bad_slices != 0 && batch->samples_per_slice() == 1) ||
      at_least == stats.last_bad - stats.first_bad + 1 ||
      at_least > (samples_in(between) + 1) * batch->sample_length;  // fewer cannot hold them

  BadSamples samples{.batch = batch->samples, .affected = {{ends.first, ends.first}}};
  for (const SampleRange& range : between) append(are_all_bad ? samples.affected : samples.possible, range);
  append(samples.affected, {ends.last, ends.last});
  return samples;
}

std::string text_of(const BadSamples& samples) {
  return fmt::format("{} {}{} (of {} along the first dimension)",
                     samples_in(samples.affected) == 1 ? "index" : "indices", listed(samples.affected),
                     samples.possible.empty() ? "" : ", and perhaps some of " + listed(samples.possible),
                     samples.batch);
}

}  // namespace nanwatch
