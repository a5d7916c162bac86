#include "report/reporter.h"

#include <fmt/format.h>

#include "base/log.h"
#include "report/finding_story.h"
#include "report/resolve.h"
#include "report/saved_inputs.h"
#include "report/vocabulary.h"
#include "report/words.h"

namespace nanwatch {
namespace {

constexpr uint64_t kMaxReportsPrinted = 100;
// Once the weights are NaN, so is every output for the rest of the run.
constexpr uint64_t kMaxBadLinesPerOperator = 1000;

PaddleLine line_for(const WorkSite& site, int output_number, DType dtype, const Stats& stats) {
  return {site.device, actor_of(site), tensor_name_of(output_number), dtype, stats};
}

PaddleLine line_for(const Birth& birth) {
  return line_for(birth.site, birth.output_number, birth.output.view.dtype, *birth.output.stats);
}

std::string shell_word(const std::string& name) {
  return name.find_first_of("<>()[]{} &*$#;|") == std::string::npos ? name : "'" + name + "'";
}

// What the process does now, and how to make it do otherwise. It is not part of the story.
std::string next_step(const Finding& finding, const Config& config) {
  if (finding.is_warning)
    return "The run goes on, since a trainer may read a value in order to skip a step.\n";
  if (config.mode != DebugMode::check_and_abort) return {};
  const Birth& birth = *finding.taint.birth;
  std::string text = config.raise ? "Stopping." : fmt::format("Stopped with status {}.", kStopStatus);
  text += " To keep going: --mode CHECK_NAN_INF.";
  if (birth.site.is_unsampled)
    text += fmt::format(" To find its line: --steps {}- without --every",
                        birth.site.step - std::min<uint64_t>(birth.site.step, 1));
  if (birth.cause == Cause::computed) {
    const char* const what = birth.site.op.empty() ? "kernel" : "operator";
    text += fmt::format(" To ignore this {}: --skip {}", what, printable(shell_word(actor_of(birth.site))));
  }
  return text + "\n";
}

}  // namespace

void Reporter::publish(const LineageEvent& event) {
  std::visit([this](const auto& told) { tell(told); }, event);
}

void Reporter::close(Summary summary) {
  summary.findings = findings_;
  summary.repeats_left_out = repeats_left_out_;
  if (!config_.output_dir.empty()) events_.write(resolve_summary(summary));
  std::string text = text_of(summary);
  if (reports_ > kMaxReportsPrinted) {
    text += fmt::format("nanwatch: {} not printed; --output-dir logs them all\n",
                        count_of(reports_ - kMaxReportsPrinted, "more report was", "more reports were"));
  }
  if (!text.empty()) print_report(text);
}

void Reporter::tell(const Born& born) {
  const Birth& birth = *born.birth;
  // Resolving a stack can take seconds, and healthy programs are full of births.
  if ((stops() && config_.output_dir.empty()) || !is_first("birth", birth)) return;
  const BirthEvent event = resolve_birth(birth, config_.stack_height);
  events_.write(event);
  if (stops()) return;
  const bool line_is_printed = config_.mode == DebugMode::check_all;
  print(fmt::format("{}nanwatch: {}\n{}", line_is_printed ? "" : format_paddle_line(line_for(birth)) + "\n",
                    with_rank(headline_of(event)), text_of(story_of(event), source_line)));
}

void Reporter::tell(const Finding& finding) {
  const Birth& birth = *finding.taint.birth;
  const bool is_stop = stops() && !finding.is_warning;
  if (!is_first(finding.is_warning ? "warning" : "finding", birth) && !is_stop) return;
  findings_ += !finding.is_warning;
  FindingEvent event = resolve_finding(finding, config_.stack_height);
  event.saved_inputs = save_inputs(birth, config_.save_inputs);
  events_.write(event);
  // With no escape, the birth's own report has said it all.
  if (!stops() && !finding.escape) return;

  const std::string headline = with_rank(headline_of(event));
  const std::string report =
      fmt::format("nanwatch: {}{}\n\n{}\n{}", finding.is_warning ? "warning: " : "", headline,
                  text_of(story_of(event), source_line), next_step(finding, config_));
  if (!is_stop) return print(report);
  last_headline_ = fmt::format("nanwatch: {}: {}", headline, op_and_line(event.origin));
  workers_.write(line_for(birth));
  print_report(format_paddle_line(line_for(birth)) + "\n" + report);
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

// The judge tells sites apart by their whole stacks. To the user, a site is a line.
bool Reporter::is_first(std::string_view what, const Birth& birth) {
  const std::string line = op_and_line(resolve_operation(birth.site));
  // Each compiled program may let it escape in a way of its own.
  const uint32_t program = what == "birth" ? 0 : birth.site.program;
  return told_
      .insert(fmt::format("{} {} {} {} {}", what, name_of(birth.cause), birth.kinds.nan, program, line))
      .second;
}

void Reporter::print(const std::string& report) {
  if (++reports_ <= kMaxReportsPrinted) print_report(report);
}

}  // namespace nanwatch
