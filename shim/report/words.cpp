#include "report/words.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "base/kernel_name.h"
#include "report/rank.h"

namespace nanwatch {

std::string_view name_of(Cause cause) {
  constexpr std::string_view kNames[] = {"computed", "unknown", "input", "peer", "uninitialised", "constant"};
  return kNames[static_cast<int>(cause)];
}

std::string_view name_of(Phase phase) {
  constexpr std::string_view kNames[] = {"forward", "backward", "optimizer", "input"};
  return kNames[static_cast<int>(phase)];
}

std::string_view name_of(Rule rule) {
  constexpr std::string_view kNames[] = {"loss", "state", "host", "decision", "divisor", "scale", "check"};
  return kNames[static_cast<int>(rule)];
}

std::string actor_of(const WorkSite& site) {
  if (!site.op.empty()) return std::string(site.op);
  if (!site.range.empty()) return std::string(site.range);
  return short_kernel_name(site.kernel);
}

std::string outermost_operator(const WorkSite& site) {
  std::string_view outermost = site.op;
  for (const Scope* scope = site.scope; scope && scope->is_built_in; scope = scope->parent)
    outermost = scope->name;
  return outermost == site.op ? std::string() : std::string(outermost);
}

std::string with_rank(std::string sentence) {
  if (const std::optional<int> rank = launcher_rank()) sentence += fmt::format(" (rank {})", *rank);
  return sentence;
}

std::string with_commas(uint64_t number) {
  std::string text = std::to_string(number);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string rounded_bytes(uint64_t bytes) {
  if (bytes < 1024) return count_of(bytes, "byte");
  constexpr std::string_view kUnits[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  const int power = (std::bit_width(bytes) - 1) / 10;
  return fmt::format("{:.1f} {}", std::ldexp(static_cast<double>(bytes), -10 * power), kUnits[power - 1]);
}

std::string exact_bytes(uint64_t bytes) {
  return bytes < 1024 ? rounded_bytes(bytes)
                      : fmt::format("{} bytes ({})", with_commas(bytes), rounded_bytes(bytes));
}

std::string_view article_and_kind(Kinds kinds) {
  return kinds.nan ? "a NaN" : "an Inf";
}

std::string type_and_shape(const TensorFacts& tensor) {
  const char* const type = info(tensor.view.dtype).short_name;
  if (!tensor.shape.known) return fmt::format("{}[{}]", type, tensor.view.numel());
  return fmt::format("{}[{}]", type,
                     fmt::join(std::span(tensor.shape.sizes.data(), tensor.shape.rank), ", "));
}

std::string non_finite_counts(const TensorFacts& tensor) {
  const Stats& stats = *tensor.stats;
  std::vector<std::string> parts;
  if (stats.num_nan > 0) parts.push_back(fmt::format("{} NaN", stats.num_nan));
  if (stats.num_pos_inf > 0) parts.push_back(fmt::format("{} Inf", stats.num_pos_inf));
  if (stats.num_neg_inf > 0) parts.push_back(fmt::format("{} -Inf", stats.num_neg_inf));

  const View& view = tensor.view;
  const uint64_t offset = (view.address_of(stats.first_bad) - view.address) / info(view.dtype).bytes;
  if (!tensor.shape.known) {
    parts.push_back(fmt::format("first at [{}]", offset));
  } else if (tensor.shape.rank > 0) {
    parts.push_back(fmt::format("first at [{}]", fmt::join(tensor.shape.index_at(offset), ", ")));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string range_of_values(const TensorFacts& tensor) {
  if (!tensor.stats) return "not checked";
  const Stats& stats = *tensor.stats;
  if (std::isnan(stats.min)) return "all NaN";
  std::string text = stats.numel == 1 ? fmt::format("= {:.4g}", stats.min)
                                      : fmt::format("in {:.4g}..{:.4g}", stats.min, stats.max);
  if (stats.num_zero > 0 && stats.numel > 1) text += ", " + count_of(stats.num_zero, "zero");
  if (stats.num_nan > 0) text += fmt::format(", {} NaN", stats.num_nan);
  return text;
}

std::string likely_cause(const Birth& birth) {
  const DTypeInfo& type = info(birth.output.view.dtype);
  switch (birth.reason) {
    case Reason::overflow:
    case Reason::loss_scaling:
      return fmt::format("{} overflow: it holds at most {:.5g}", type.short_name, type.largest);
    case Reason::exp_overflow:
      return fmt::format("{} overflow: exp of more than {:.3g} does not fit", type.short_name,
                         std::log(type.largest));
    case Reason::division_by_zero:
      return "division by zero";
    case Reason::zero_by_zero:
      return "0/0";
    case Reason::log_of_zero:
      return "log of zero";
    case Reason::log_of_negative:
      return "log of a negative number";
    case Reason::root_of_negative:
      return "square root of a negative number";
    case Reason::negative_base:
      return "a negative number raised to a fractional power";
    case Reason::outside_domain:
      return "an argument at or beyond the edge of the function's domain";
    case Reason::fully_masked:
      return "softmax over a row that is masked throughout";
    case Reason::too_few_elements:
      return "a mean of no elements, or another statistic of too few";
    case Reason::mask_arithmetic:
      return birth.kinds.nan ? "arithmetic on a mask's Inf, such as 0 * Inf or Inf - Inf"
                             : "a masked element was picked or summed";
    case Reason::unknown:
      break;
  }
  return {};
}

std::string count_of(uint64_t count, std::string_view singular, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", singular);
  return plural.empty() ? fmt::format("{} {}s", count, singular) : fmt::format("{} {}", count, plural);
}

}  // namespace nanwatch
