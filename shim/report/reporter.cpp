#include "report/reporter.h"

#include <fmt/format.h>

#include <bit>

#include "base/log.h"
#include "report/advice.h"
#include "report/finding_story.h"
#include "report/inside_kernel.h"
#include "report/resolve.h"
#include "report/saved_inputs.h"
#include "report/words.h"
#include "stacks/source_lines.h"

namespace nanwatch {
namespace {

constexpr uint64_t kMaxReportsPrinted = 100;
// Once the weights are NaN, so is every output for the rest of the run.
constexpr uint64_t kMaxBadLinesPerOperator = 1000;

PaddleLine line_for(const WorkSite& site, int output_number, DType dtype, const Stats& stats) {
  return {site.device, actor_of(site), tensor_name_of(output_number), dtype, stats};
}

PaddleLine line_for(const Birth& birth) {
  return line_for(birth.seen_in.value_or(birth.site), birth.output_number, birth.output.view.dtype,
                  *birth.output.stats);
}

// Excuses are matched before anything looks inside a kernel. If that has changed the line, only the kernel
// can be named.
BirthEvent as_excused(BirthEvent event, const Birth& birth) {
  const std::optional<Frame> matched = birth.inside ? resolve_operation(birth.site).site : std::nullopt;
  if (!matched || !event.site || file_and_line(*matched) == file_and_line(*event.site)) return event;
  event.op = event.kernel;
  event.site = event.library_site = std::nullopt;
  event.module.clear();
  return event;
}

// Prints only the first few of a kind.
void print_capped(uint64_t& count, const std::string& report) {
  if (++count <= kMaxReportsPrinted) print_report(report);
}

uint64_t left_out_of(uint64_t count) {
  return count - std::min(count, kMaxReportsPrinted);
}

}  // namespace

void Reporter::publish(const Telling& telling) {
  std::visit([this](const auto& told) { tell(told); }, telling);
}

void Reporter::close(Summary summary) {
  summary.findings = findings_;
  summary.warnings = warnings_;
  summary.repeats_left_out = repeats_left_out_;
  if (!config_.output_dir.empty()) events_.write(resolve_summary(summary));
  std::string text = text_of(summary);
  if (const uint64_t left_out = left_out_of(birth_reports_) + left_out_of(escape_reports_)) {
    text += fmt::format("nanwatch: {} not printed; --output-dir logs them all\n",
                        count_of(left_out, "more report was", "more reports were"));
  }
  if (!text.empty()) print_report(text);
}

void Reporter::tell(const Born& born) {
  const Birth& birth = *born.birth;
  const BirthEvent event = resolve_birth(birth, config_.stack_height);
  events_.write(event);
  if (stops()) return;
  const bool line_is_printed = config_.mode == DebugMode::check_all;
  print_capped(
      birth_reports_,
      fmt::format("{}nanwatch: {}\n{}", line_is_printed ? "" : format_paddle_line(line_for(birth)) + "\n",
                  with_rank(headline_of(event)), text_of(story_of(event), source_line)));
}

void Reporter::tell(const Judgement& judgement) {
  if (!judgement.is_told_in_full) return tell_repeat(judgement);
  const Birth& birth = *judgement.finding.taint.birth;
  FindingEvent event = resolve_finding(judgement, config_.stack_height);
  ++(event.is_warning ? warnings_ : findings_);
  save_inputs(birth, config_.save_inputs, event);
  events_.write(event);

  const std::string headline = with_rank(headline_of(event));
  std::string report = fmt::format("nanwatch: {}{}\n\n{}\n{}", event.is_warning ? "warning: " : "", headline,
                                   text_of(story_of(event), source_line), next_step(judgement, config_));
  for (const std::string& way : ways_to_excuse(as_excused(event.origin, birth))) report += way + "\n";
  if (birth.inside && birth.inside->needs_explain) report += way_to_explain(birth);
  const LoggedSite& site = sites_[judgement.site.number] = resolve_site(judgement.site);
  records_.add(judgement.site.number, {event, site, headline, report, judgement.stops, judgement.is_held});
  if (judgement.stops) {
    workers_.write(line_for(birth));
    print_report(format_paddle_line(line_for(birth)) + "\n" + report);
  } else if (event.escape) {
    // With no escape, the birth's own report has said it all.
    print_capped(escape_reports_, report);
  }
}

// A job may be killed before its summary, so the log gets the count now and then.
void Reporter::tell_repeat(const Judgement& judgement) {
  const auto known = sites_.find(judgement.site.number);
  if (known == sites_.end()) return;
  LoggedSite& site = known->second;
  site.tally = judgement.site.tally;
  records_.count(judgement.site.number, site);
  const bool is_early = judgement.is_in_new_step && site.tally.steps.back() == site.tally.last_step;
  const bool has_doubled = site.tally.count > Tally::kStepsKept && std::has_single_bit(site.tally.count);
  if (!is_early && !has_doubled) return;
  events_.write(site);
  if (!judgement.is_in_new_step) return;
  print_capped(repeat_lines_,
               with_rank(fmt::format("nanwatch: again in step {}, {} times so far: {}", site.tally.last_step,
                                     with_commas(site.tally.count), headline_of(site))) +
                   "\n");
}

void Reporter::tell(const Measured& measured) {
  const WorkSite& site = measured.site;
  if (!has_paddle_line(site.op)) return;
  if (!measured.stats.finite() && config_.mode != DebugMode::check_all &&
      ++bad_lines_[site.op.empty() ? site.kernel.data() : site.op.data()] > kMaxBadLinesPerOperator) {
    ++repeats_left_out_;
    return;
  }
  const PaddleLine line = line_for(measured.site, measured.output_number, measured.dtype, measured.stats);
  workers_.write(line);
  if (measured.stats.finite() || config_.mode == DebugMode::check_all) print_report(format_paddle_line(line));
}

}  // namespace nanwatch
