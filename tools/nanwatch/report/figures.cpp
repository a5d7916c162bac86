#include "tools/nanwatch/report/figures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kernels/dtype.h"
#include "report/words.h"

namespace nanwatch::logs {
namespace {

constexpr double kLeft = 60;
constexpr double kRight = 620;
constexpr double kTop = 30;
constexpr double kBottom = 190;
constexpr double kMostTicks = 5;

// Steps along, powers of ten up.
struct Axes {
  double first_step = 0;
  double last_step = 0;
  double lowest = 0;
  double highest = 0;

  double x(uint64_t step) const {
    const double span = std::max(1.0, last_step - first_step);
    return kLeft + (kRight - kLeft) * (static_cast<double>(step) - first_step) / span;
  }
  double y(double power) const { return kBottom - (kBottom - kTop) * (power - lowest) / (highest - lowest); }
};

std::string label(double x, double y, std::string_view anchor, std::string_view text,
                  std::string_view style = "tick") {
  return fmt::format(R"(<text class="{}" x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", style, x, y,
                     anchor, text);
}

std::string level(double y, std::string_view style) {
  return fmt::format(R"(<line class="{}" x1="{}" x2="{}" y1="{:.1f}" y2="{:.1f}"/>)", style, kLeft, kRight, y,
                     y);
}

std::string grid(const Axes& axes) {
  std::string svg;
  const auto stride = static_cast<int>(std::ceil((axes.highest - axes.lowest) / kMostTicks));
  for (auto power = static_cast<int>(axes.lowest); power <= axes.highest; power += stride) {
    svg +=
        level(axes.y(power), "grid") + label(kLeft - 8, axes.y(power) + 4, "end", fmt::format("1e{}", power));
  }
  return svg + label(kLeft, kBottom + 20, "start", fmt::format("step {:.0f}", axes.first_step)) +
         label(kRight, kBottom + 20, "end", fmt::format("step {:.0f}", axes.last_step));
}

std::string bar(uint64_t bytes, uint64_t scale, std::string_view style) {
  return fmt::format(R"(<span class="{}" style="width:{:.2f}%"></span>)", style,
                     100 * static_cast<double>(bytes) / static_cast<double>(scale));
}

}  // namespace

std::string magnitude_figure(const BirthEvent& birth) {
  const uint64_t step = birth.step;
  const auto* type = std::ranges::find(kDTypes, birth.output.dtype, &DTypeInfo::name);
  std::vector<Magnitude> samples = birth.history;
  std::erase_if(samples, [](const Magnitude& sample) { return !std::isfinite(sample.largest); });
  if (samples.empty() || type == std::end(kDTypes)) return {};

  const double limit = std::log10(type->largest);
  Axes axes{static_cast<double>(step), static_cast<double>(step), std::floor(limit) - 1, limit};
  for (const Magnitude& sample : samples) {
    axes.first_step = std::min(axes.first_step, static_cast<double>(sample.step));
    axes.last_step = std::max(axes.last_step, static_cast<double>(sample.step));
    if (sample.largest <= 0) continue;
    axes.lowest = std::min(axes.lowest, std::floor(std::log10(sample.largest)));
    axes.highest = std::max(axes.highest, std::log10(sample.largest));
  }

  std::string points;
  std::string dots;
  for (const Magnitude& sample : samples) {
    const double x = axes.x(sample.step);
    const double y = sample.largest > 0 ? axes.y(std::log10(sample.largest)) : kBottom;
    points += fmt::format("{:.1f},{:.1f} ", x, y);
    dots += fmt::format(R"(<circle class="sample" cx="{:.1f}" cy="{:.1f}" r="3">)"
                        "<title>step {}: {:.5g}</title></circle>",
                        x, y, sample.step, sample.largest);
  }
  return fmt::format(
      R"(<figure><svg viewBox="0 0 640 220" role="img" aria-label="Magnitude over steps">{}{}{})"
      R"(<polyline points="{}"/>{}{}</svg>)"
      "<figcaption>The largest magnitude in this output, step by step</figcaption></figure>",
      grid(axes), level(axes.y(limit), "limit"),
      label(kLeft, axes.y(limit) - 8, "start",
            fmt::format("{} holds at most {:.5g}", type->short_name, type->largest), "alarm"),
      points, dots, label(axes.x(step), kTop - 8, "middle", birth.is_nan ? "NaN" : "Inf", "alarm"));
}

std::string memory_figure(const AllocFailure& alloc) {
  if (alloc.total_bytes == 0) return {};
  const uint64_t free = std::min(alloc.total_bytes, alloc.free_bytes);
  const uint64_t held = std::min(alloc.total_bytes - free, alloc.held_bytes);
  const uint64_t cached = std::min(held, alloc.cached_bytes);
  const struct {
    const char* style;
    const char* name;
    uint64_t bytes;
  } parts[] = {{"used", "in use by this process", held - cached},
               {"cached", "cached and unused", cached},
               {"others", "others and the driver", alloc.total_bytes - free - held},
               {"free", "free", free}};

  const uint64_t scale = std::max(alloc.total_bytes, alloc.bytes);
  std::string bars;
  std::string legend;
  for (const auto& part : parts) {
    if (part.bytes == 0) continue;
    bars += bar(part.bytes, scale, part.style);
    legend += fmt::format(R"(<span><i class="{}"></i>{} {}</span> )", part.style, rounded_bytes(part.bytes),
                          part.name);
  }
  return fmt::format(R"(<figure class="memory"><div class="bar">{}</div><div class="bar">{}</div>)"
                     R"(<figcaption>{}<span><i class="wanted"></i>{} wanted</span></figcaption></figure>)",
                     bars, bar(alloc.bytes, scale, "wanted"), legend, rounded_bytes(alloc.bytes));
}

}  // namespace nanwatch::logs
