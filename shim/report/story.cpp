#include "report/story.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/kernel_name.h"
#include "base/log.h"
#include "report/page.h"
#include "report/place.h"
#include "report/words.h"

namespace nanwatch {
namespace {

constexpr size_t kMagnitudesShown = 6;
constexpr size_t kFusedLinesShown = 6;

bool has_arrived(const Birth& birth) {
  return birth.cause != Cause::computed && birth.cause != Cause::constant && !birth.fed_by;
}

std::string how_it_began(const Birth& birth) {
  const uint64_t step = birth.site.step;
  if (birth.fed_by && birth.cause != Cause::computed)
    return fmt::format("that entered a gradient in step {}", step);
  switch (birth.cause) {
    case Cause::input:
      return fmt::format("that arrived from the host in step {}", step);
    case Cause::peer:
      return fmt::format("that arrived from another rank in step {}", step);
    case Cause::uninitialised:
      return "that arrived in uninitialised memory";
    case Cause::unknown:
      return "of unknown origin";
    case Cause::constant:
      return fmt::format("written as a constant in step {}", step);
    case Cause::computed:
      break;
  }
  return fmt::format("born in step {}", step);
}

std::string_view what_it_did(const Escape& escape) {
  switch (escape.rule) {
    case Rule::loss:
      return "reached the loss";
    case Rule::state:
      return escape.into_statistics ? "reached batch norm's running statistics"
                                    : "reached the model's weights";
    case Rule::host:
      return "reached the host";
    case Rule::decision:
      return "decided a result";
    case Rule::divisor:
      return "was divided by, which leaves a finite but wrong result";
    case Rule::scale:
      return "makes GradScaler skip steps even at a scale of 1";
    case Rule::check:
      return "was found by a check in the program";
  }
  return {};
}

std::string how_it_escaped(const Escape& escape) {
  const std::string actor =
      escape.site.optimizer.empty() ? actor_of(escape.site) : std::string(escape.site.optimizer);
  std::string text;
  switch (escape.rule) {
    case Rule::loss:
      text = escape.is_refused ? fmt::format("a NaN entered {}, which asserts on one", actor)
                               : "in the tensor that backward starts from";
      break;
    case Rule::state:
      text = fmt::format("written to {} by {}", escape.into_statistics ? "running statistics" : "a parameter",
                         actor);
      break;
    case Rule::host:
      text = "copied to the host by " + actor;
      break;
    case Rule::decision:
      text = "a NaN entered " + actor;
      break;
    case Rule::divisor:
      text = "in the divisor of " + actor;
      break;
    case Rule::scale:
      text = "GradScaler skipped the step, and no smaller scale can help";
      break;
    case Rule::check:
      text = "in the buffer checked as " + actor;
      break;
  }
  if (const std::optional<Frame> line = Place::of(escape.site).site) text += ", " + file_and_line(*line);
  return text;
}

std::string who_bore_it(const Birth& birth, const Place& place) {
  const WorkSite& site = birth.site;
  std::string text = actor_of(site);
  if (birth.named_by_reader) return "it was already in an input of " + text;
  if (birth.cause == Cause::uninitialised) return "in memory that was never written, from " + text;
  if (birth.cause == Cause::unknown) return "in work that was not checked, most likely " + text;
  if (const std::string outer = outermost_operator(site); !outer.empty()) text += ", in " + outer;
  if (!site.node.empty()) text += fmt::format(", in {}", site.node);
  if (place.is_forward_line) text += ": the gradient of";
  return text;
}

std::string climb_of(const Birth& birth) {
  const bool is_overflow = birth.reason == Reason::overflow || birth.reason == Reason::exp_overflow ||
                           birth.reason == Reason::unknown;
  if (birth.history.size() < 2 || !is_overflow || !birth.kinds.inf()) return {};
  std::vector<std::string> magnitudes;
  const auto recent = std::span(birth.history).last(std::min(kMagnitudesShown, birth.history.size()));
  for (const Magnitude& earlier : recent) magnitudes.push_back(fmt::format("{:.4g}", earlier.largest));
  return fmt::format("largest magnitude on its last runs, from step {}: {}", recent.front().step,
                     fmt::join(magnitudes, ", "));
}

void add_birth(Page& page, const Birth& birth, const Config& config) {
  const Place place = Place::of(birth.site);
  page.section(has_arrived(birth) ? "arrived" : "born", who_bore_it(birth, place));
  if (place.site) page.code(*place.site);
  if (place.site && place.site->line == 0) page.detail("note", "build with -g to get the source line");
  if (place.compiled_call) page.detail("compiled", "in the call at " + file_and_line(*place.compiled_call));
  page.frames("or", std::span(place.fused_with).first(std::min(kFusedLinesShown, place.fused_with.size())));
  if (place.forward_site) page.detail("forward", file_and_line(*place.forward_site));
  page.detail("module", place.module);
  page.detail(has_arrived(birth) ? "tensor" : "output",
              type_and_shape(birth.output) + ", " + non_finite_counts(birth.output));

  std::string_view title = "inputs";
  for (const TensorFacts& input : birth.inputs) {
    const std::string name = input.name.empty() ? "" : fmt::format("{}: ", input.name);
    page.detail(std::exchange(title, ""), name + type_and_shape(input) + " " + range_of_values(input));
  }
  page.detail("cause", likely_cause(birth));
  if (birth.fed_by) page.detail("source", "that value came from " + brief_place_of(birth.fed_by->site));
  page.detail("climb", climb_of(birth));
  if (!birth.site.kernel.empty()) page.detail("kernel", short_kernel_name(birth.site.kernel));
  if (birth.inputs_unknown)
    page.detail("note", "not all of its inputs could be checked, so the value may be older");
  if (birth.by_comparison) {
    page.detail(
        "note",
        "found by comparing memory before and after; another stream writing nearby would look the same");
  }
  page.callers(place.stack.python.empty() ? place.stack.native : place.stack.python, config.stack_height);
}

void add_path(Page& page, const Taint& taint) {
  if (!taint.path) return;
  const Path& path = *taint.path;
  std::string_view title = "then";
  size_t named = 0;
  for (const WorkSite& hop : path.first) {
    const bool turns = path.turned_nan && path.turned_nan_at == named;
    page.section(std::exchange(title, ""), (turns ? "NaN in " : "through ") + brief_place_of(hop));
    ++named;
  }
  if (path.turned_nan && path.turned_nan_at >= path.first.size()) {
    page.section("", "later NaN in " + brief_place_of(*path.turned_nan));
    ++named;
  }
  if (taint.hops > named) page.section("", "and " + count_of(taint.hops - named, "more operator"));
}

}  // namespace

std::string headline_of(const Finding& finding) {
  const Birth& birth = *finding.taint.birth;
  const std::string_view value = article_and_kind(birth.kinds);
  if (finding.escape)
    return with_rank(fmt::format("{} {} {}", value, how_it_began(birth), what_it_did(*finding.escape)));
  return with_rank(fmt::format("found {} {}", value, how_it_began(birth)));
}

std::string story_of(const Finding& finding, const Config& config) {
  Page page;
  add_birth(page, *finding.taint.birth, config);
  add_path(page, finding.taint);
  if (finding.escape) page.section("escaped", how_it_escaped(*finding.escape));
  std::string_view title = "also";
  for (const BirthRef& other : finding.others) {
    page.section(std::exchange(title, ""),
                 fmt::format("{} born in {} may have come the same way", article_and_kind(other->kinds),
                             brief_place_of(other->site)));
  }
  return page.text();
}

std::string story_of(const Birth& birth, const Config& config) {
  Page page;
  add_birth(page, birth, config);
  return with_rank(fmt::format("nanwatch: {} {}", article_and_kind(birth.kinds), how_it_began(birth))) +
         "\n" + page.text();
}

std::string brief_place_of(const WorkSite& site) {
  std::vector<std::string> parts;
  if (!site.node.empty()) parts.emplace_back(site.node);
  if (const std::optional<Frame> line = Place::of(site).site) parts.push_back(file_and_line(*line));
  return printable(parts.empty() ? actor_of(site)
                                 : fmt::format("{} ({})", actor_of(site), fmt::join(parts, ", ")));
}

}  // namespace nanwatch
