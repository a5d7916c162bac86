#include "report/reporter.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/log.h"
#include "report/events.h"
#include "report/page.h"
#include "report/saved_inputs.h"
#include "report/story.h"
#include "report/words.h"

namespace nanwatch {
namespace {

constexpr uint64_t kMaxReportsPrinted = 100;
// Once the weights are NaN, so is every output for the rest of the run.
constexpr uint64_t kMaxBadLinesPerOperator = 1000;

PaddleLine line_for(const WorkSite& site, int output_number, DType dtype, const Stats& stats) {
  return {site.device, actor_of(site), fmt::format("out{}", output_number), dtype, stats};
}

PaddleLine line_for(const Birth& birth) {
  return line_for(birth.site, birth.output_number, birth.output.view.dtype, *birth.output.stats);
}

std::string shell_word(const std::string& name) {
  return name.find_first_of("<>()[]{} &*$#;|") == std::string::npos ? name : "'" + name + "'";
}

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
  if (!config_.output_dir.empty()) events_.write("summary", fields_of(summary));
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
  if (!config_.output_dir.empty()) events_.write("birth", fields_of(birth));
  if (stops()) return;
  const bool line_is_printed = config_.mode == DebugMode::check_all;
  print((line_is_printed ? "" : format_paddle_line(line_for(birth)) + "\n") + story_of(birth, config_));
}

void Reporter::tell(const Finding& finding) {
  const Birth& birth = *finding.taint.birth;
  const bool is_stop = stops() && !finding.is_warning;
  if (!is_first(finding.is_warning ? "warning" : "finding", birth) && !is_stop) return;
  findings_ += !finding.is_warning;
  const std::vector<std::string> saved = save_inputs(birth, config_.save_inputs);
  if (!config_.output_dir.empty()) {
    nlohmann::ordered_json fields = fields_of(finding);
    if (!saved.empty()) fields["saved_inputs"] = saved;
    events_.write(finding.is_warning ? "warning" : "finding", fields);
  }
  // With no escape, the birth's own report has said it all.
  if (!stops() && !finding.escape) return;

  const std::string headline = headline_of(finding);
  Page files;
  for (const std::string& path : saved) files.section(path == saved.front() ? "saved" : "", path);
  std::string report =
      fmt::format("nanwatch: {}{}\n\n{}{}\n{}", finding.is_warning ? "warning: " : "", headline,
                  story_of(finding, config_), files.text(), next_step(finding, config_));
  if (!is_stop) return print(report);
  last_headline_ = fmt::format("nanwatch: {}: {}", headline, brief_place_of(birth.site));
  workers_.write(line_for(birth));
  print_report(format_paddle_line(line_for(birth)) + "\n" + report);
}

void Reporter::tell(const Measured& measured) {
  const WorkSite& site = measured.site;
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
  return told_
      .insert(
          fmt::format("{} {} {} {}", what, name_of(birth.cause), birth.kinds.nan, brief_place_of(birth.site)))
      .second;
}

void Reporter::print(const std::string& report) {
  if (++reports_ <= kMaxReportsPrinted) print_report(report);
}

}  // namespace nanwatch
