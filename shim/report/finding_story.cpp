#include "report/finding_story.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/log.h"
#include "report/explanation_story.h"
#include "report/samples.h"
#include "report/vocabulary.h"
#include "report/words.h"
#include "stacks/ownership.h"

namespace nanwatch {
namespace {

constexpr size_t kMagnitudesShown = 6;
constexpr size_t kFusedLinesShown = 6;
constexpr size_t kStepsShown = 8;
constexpr size_t kSuspectsShown = 8;

std::string_view nan_or_inf(std::optional<bool> is_nan) {
  if (!is_nan) return "a NaN or an Inf";
  return *is_nan ? "a NaN" : "an Inf";
}

// fp32[4, 6]
std::string type_and_shape(const LoggedTensor& tensor) {
  const DTypeInfo* const known = std::ranges::find(kDTypes, tensor.dtype, &DTypeInfo::name);
  return fmt::format("{}[{}]", known == std::end(kDTypes) ? tensor.dtype : known->short_name,
                     fmt::join(tensor.shape.value_or(std::vector{tensor.numel}), ", "));
}

// fp32[4, 6], 1 NaN, 2 Inf, first at [0, 2]
std::string describe_output(const BirthEvent& birth) {
  const LoggedTensor& output = birth.output;
  std::string text = (output.name.empty() ? "" : output.name + ": ") + type_and_shape(output);
  if (output.num_nan > 0) text += fmt::format(", {} NaN", output.num_nan);
  if (output.num_inf > output.num_neg_inf)
    text += fmt::format(", {} Inf", output.num_inf - output.num_neg_inf);
  if (output.num_neg_inf > 0) text += fmt::format(", {} -Inf", output.num_neg_inf);
  if (!birth.first_bad_index.empty())
    text += fmt::format(", first at [{}]", fmt::join(birth.first_bad_index, ", "));
  return text;
}

// in 0..5.3, 1 zero
std::string range_of_values(const LoggedTensor& tensor) {
  if (!tensor.min || !tensor.max) return tensor.is_inferred ? "finite" : "not checked";
  if (std::isnan(*tensor.min)) return "all NaN";
  const uint64_t scanned = tensor.num_scanned.value_or(tensor.numel);
  std::string text = scanned == 1 ? fmt::format("= {:.4g}", *tensor.min)
                                  : fmt::format("in {:.4g}..{:.4g}", *tensor.min, *tensor.max);
  if (tensor.num_zero > 0 && scanned > 1) text += ", " + count_of(tensor.num_zero, "zero");
  if (tensor.num_nan > 0) text += fmt::format(", {} NaN", tensor.num_nan);
  return text;
}

bool has_arrived(const BirthEvent& birth) {
  return birth.cause != Cause::computed && birth.cause != Cause::constant && !birth.source;
}

std::string who_bore_it(const BirthEvent& birth) {
  if (birth.named_by_reader.value_or(false)) return "it was already in an input of " + birth.op;
  if (birth.cause == Cause::uninitialised) return "in memory that was never written, from " + birth.op;
  if (birth.cause == Cause::unknown) {
    // Older logs do not say whether the operator wrote the value, or was only the first to read it.
    return fmt::format("in work that was not checked, {} {}",
                       birth.named_by_reader.has_value() ? "most likely" : "at or before", birth.op);
  }
  const bool is_inferred = birth.seen_in || !birth.other_suspects.empty();
  std::string text = (is_inferred ? "most likely in " : "") + birth.op;
  if (!birth.outer_op.empty()) text += ", in " + birth.outer_op;
  if (!birth.node.empty()) text += ", in " + birth.node;
  if (birth.is_forward_line) text += ": the gradient of";
  return text;
}

std::string climb_of(const BirthEvent& birth) {
  if (birth.history.size() < 2 || !birth.may_be_overflow) return {};
  std::vector<std::string> magnitudes;
  const auto recent = std::span(birth.history).last(std::min(kMagnitudesShown, birth.history.size()));
  for (const Magnitude& earlier : recent) magnitudes.push_back(fmt::format("{:.4g}", earlier.largest));
  return fmt::format("largest magnitude on its last runs, from step {}: {}", recent.front().step,
                     fmt::join(magnitudes, ", "));
}

void add_lines_of_code(Story& story, const BirthEvent& birth) {
  if (birth.site) story.code(*birth.site);
  if (birth.site && birth.site->line == 0) story.detail("note", "build with -g to get the source line");
  if (birth.library_site) story.library_code(*birth.library_site);
  if (birth.compiled_call) story.detail("compiled", "in the call at " + file_and_line(*birth.compiled_call));
  story.frames("or", std::span(birth.fused_with).first(std::min(kFusedLinesShown, birth.fused_with.size())));
  if (birth.replay) add_explanation(story, *birth.replay);
  if (birth.forward_site) story.detail("forward", file_and_line(*birth.forward_site));
  story.detail("module", birth.module);
}

void add_tensors(Story& story, const BirthEvent& birth) {
  if (birth.seen_in) {
    story.detail("seen", describe_output(birth) + ", at " + op_and_line(*birth.seen_in));
  } else {
    story.detail(has_arrived(birth) ? "tensor" : "output", describe_output(birth));
  }
  if (birth.samples) story.detail("samples", text_of(*birth.samples));
  std::string_view title = "inputs";
  for (const LoggedTensor& input : birth.inputs) {
    const std::string name = input.name.empty() ? "" : input.name + ": ";
    story.detail(std::exchange(title, ""), name + type_and_shape(input) + " " + range_of_values(input));
  }
}

void add_doubts(Story& story, const BirthEvent& birth) {
  if (birth.inputs_unknown)
    story.detail("note", "not all of its inputs could be checked, so the value may be older");
  if (birth.by_comparison) {
    story.detail(
        "note",
        "found by comparing memory before and after; another stream writing nearby would look the same");
  }
}

// Under a trainer the user's line is the same for all, and only a model's or a loss's own line tells.
bool has_telling_library_line(const LoggedOperation& operation) {
  return operation.library_site && !stacks::is_framework(operation.library_site->file);
}

std::string op_and_telling_line(LoggedOperation operation) {
  if (has_telling_library_line(operation))
    operation.site = {std::string(stacks::installed_path(operation.library_site->file)),
                      operation.library_site->line};
  return op_and_line(operation);
}

void add_other_suspects(Story& story, const BirthEvent& birth) {
  const std::vector<LoggedOperation>& others = birth.other_suspects;
  std::string_view title = "or in";
  for (const LoggedOperation& other : std::span(others).first(std::min(kSuspectsShown, others.size())))
    story.section(std::exchange(title, ""), op_and_telling_line(other));
  if (others.size() > kSuspectsShown)
    story.section("",
                  fmt::format("and {} less likely, which --output-dir logs", others.size() - kSuspectsShown));
}

void add_path(Story& story, const FindingEvent& finding) {
  const std::optional<FindingEvent::TurnToNan>& turn = finding.turned_nan;
  std::string_view title = "then";
  size_t named = 0;
  for (const LoggedOperation& hop : finding.path) {
    const bool turns = turn && turn->after_hops == named;
    story.section(std::exchange(title, ""), (turns ? "NaN in " : "through ") + op_and_telling_line(hop));
    ++named;
  }
  if (turn && turn->after_hops >= finding.path.size()) {
    story.section("", "later NaN in " + op_and_telling_line(*turn));
    ++named;
  }
  if (finding.hops > named) story.section("", "and " + count_of(finding.hops - named, "more operator"));
}

// An optimizer can have thousands of tensors.
void add_first_few(Story& story, std::string_view title, const std::vector<std::string>& lines) {
  constexpr size_t kShown = 8;
  for (size_t number = 0; number < std::min(lines.size(), kShown); ++number)
    story.section(std::exchange(title, ""), lines[number]);
  if (lines.size() > kShown)
    story.section("", fmt::format("and {} more", with_commas(lines.size() - kShown)));
}

void add_saved_files(Story& story, const FindingEvent& finding) {
  add_first_few(story, "saved", finding.saved_inputs);
  if (!finding.saved_manifest.empty())
    story.section(finding.saved_inputs.empty() ? "saved" : "", finding.saved_manifest);
  add_first_few(story, "unsaved", finding.not_saved);
  if (!finding.saved_script.empty()) story.section("rerun", "python " + finding.saved_script);
}

}  // namespace

std::string headline_of(const BirthEvent& birth) {
  return fmt::format("{} {}", nan_or_inf(birth.is_nan), how_it_began(birth));
}

std::string headline_of(const FindingEvent& finding) {
  const std::string birth = headline_of(finding.origin);
  return finding.escape ? birth + " " + what_it_did(*finding.escape) : "found " + birth;
}

std::string headline_of(const LoggedSite& site) {
  const std::string_view how = site.cause == Cause::computed   ? "born in"
                               : site.cause == Cause::constant ? "written by"
                                                               : "arrived by";
  std::string text = fmt::format("{} {} {}", site.is_nan ? "NaN" : "Inf", how, op_and_line(site));
  if (!site.module.empty()) text += " in " + site.module;
  if (site.library_site) text += ", at " + installed_file_and_line(*site.library_site);
  return printable(text);
}

std::string how_often(const Tally& tally) {
  std::string times = tally.count > 1 ? with_commas(tally.count) + " times" : "";
  if (tally.last_step == 0) return times;
  const std::string start = times.empty() ? "" : times + ", ";
  if (tally.first_step == tally.last_step) return fmt::format("{}in step {}", start, tally.last_step);
  if (tally.steps.size() < 2 || tally.steps.size() > kStepsShown)
    return fmt::format("{}from step {} to step {}", start, tally.first_step, tally.last_step);
  return fmt::format("{}in steps {} and {}", start,
                     fmt::join(std::span(tally.steps).first(tally.steps.size() - 1), ", "), tally.last_step);
}

Story story_of(const BirthEvent& birth) {
  Story story;
  story.section(has_arrived(birth) ? "arrived" : "born", who_bore_it(birth));
  add_lines_of_code(story, birth);
  add_tensors(story, birth);
  const bool is_told_inside =
      birth.replay && birth.replay->origin && birth.replay->origin->text == birth.likely_cause;
  if (!is_told_inside) story.detail("cause", birth.likely_cause);
  story.detail("cure", birth.cure);
  if (birth.source) story.detail("source", "that value came from " + op_and_line(*birth.source));
  story.detail("climb", climb_of(birth));
  story.detail("kernel", birth.kernel);
  // In a program that has no steps, this is all that tells when.
  if (birth.launch > 0 && birth.step == 0 && (birth.phase == Phase::forward || birth.phase == Phase::input))
    story.detail("launch", "number " + with_commas(birth.launch) + " of the process");
  add_doubts(story, birth);
  story.frames("from", birth.callers);
  story.frames("stack", birth.stack);
  add_other_suspects(story, birth);
  return story;
}

Story story_of(const FindingEvent& finding) {
  Story story = story_of(finding.origin);
  if (finding.is_path_known) add_path(story, finding);
  if (const std::optional<LoggedEscape>& escape = finding.escape) {
    story.section("escaped",
                  how_it_escaped(*escape) + (escape->site ? ", " + file_and_line(*escape->site) : ""));
    if (has_telling_library_line(*escape)) story.library_code(*escape->library_site);
    if (escape->tensor != finding.origin.output.name) story.detail("tensor", escape->tensor);
  }
  std::string_view title = "also";
  for (const FindingEvent::OtherBirth& other : finding.also) {
    story.section(std::exchange(title, ""),
                  fmt::format("{} born in {} may have come the same way", nan_or_inf(other.is_nan),
                              op_and_telling_line(other)));
  }
  add_saved_files(story, finding);
  return story;
}

}  // namespace nanwatch
