#include "report/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/kernel_name.h"
#include "base/log.h"
#include "report/limits.h"
#include "report/resolve.h"
#include "report/vocabulary.h"
#include "report/words.h"

namespace nanwatch {
namespace {

constexpr size_t kGapsShown = 5;
constexpr size_t kGapsLogged = 20;
constexpr size_t kSitesShown = 20;

std::string lingering_births(const std::vector<Lingering>& sites) {
  // Stacks that differ further out can share a line.
  std::vector<std::pair<std::string, uint64_t>> lines;
  for (const auto& [birth, count] : sites) {
    std::string line = fmt::format("{} {} {}", birth->kinds.nan ? "NaN" : "Inf",
                                   birth->cause == Cause::computed ? "born in" : "arrived by",
                                   op_and_line(resolve_operation(birth->site)));
    if (const std::string cause = likely_cause(*birth); !cause.empty()) line += ": " + cause;
    auto same = std::ranges::find(lines, line, &std::pair<std::string, uint64_t>::first);
    if (same == lines.end()) same = lines.emplace(same, std::move(line), 0);
    same->second += count;
  }
  if (lines.empty()) return {};

  std::string text = fmt::format("nanwatch: non-finite values appeared at {} and were not seen to do harm:\n",
                                 count_of(lines.size(), "site"));
  for (const auto& [line, count] : std::span(lines).first(std::min(kSitesShown, lines.size()))) {
    text += fmt::format("  {}{}\n", line, count > 1 ? fmt::format(" ({} times)", count) : "");
  }
  if (lines.size() > kSitesShown) text += fmt::format("  and {} more\n", lines.size() - kSitesShown);
  return text + "To stop where one is born: --stop-on birth\n";
}

std::string list_of_gaps(const Coverage& coverage) {
  std::string text;
  if (coverage.outside_window > 0)
    text += fmt::format("  {:>6}  {}\n", coverage.outside_window, kWhyOutsideWindow);
  for (const auto& [gap, count] : coverage.commonest_gaps(kGapsShown)) {
    text += fmt::format("  {:>6}  {}: {}\n", count, printable(actor_of({.op = gap.op, .kernel = gap.kernel})),
                        gap.why);
  }
  if (coverage.gaps.size() > kGapsShown)
    text += fmt::format("  and {}\n", count_of(coverage.gaps.size() - kGapsShown, "other kernel"));
  return text;
}

std::string unchecked_uses(const Coverage& coverage) {
  if (coverage.unchecked_uses == 0) return {};
  return "nanwatch: " + unchecked_uses_sentence(coverage.unchecked_uses) + "\n";
}

std::string unchecked_launches(const Coverage& coverage) {
  if (coverage.unchecked() == 0) return {};
  return fmt::format("nanwatch: {} of {} went unchecked, so a NaN there may have been missed:\n{}",
                     coverage.unchecked(), count_of(coverage.launches, "launch", "launches"),
                     list_of_gaps(coverage));
}

}  // namespace

SummaryEvent resolve_summary(const Summary& summary) {
  const Coverage& coverage = summary.coverage;
  SummaryEvent event{.launches = coverage.launches,
                     .checked = coverage.checked,
                     .unchecked = coverage.unchecked(),
                     .unchecked_uses = coverage.unchecked_uses,
                     .limits_reached = names_of_reached_limits(),
                     .outside_window = coverage.outside_window,
                     .missed_by_wrappers = coverage.missed_by_wrappers,
                     .scan_launches = summary.scan_launches,
                     .scanned_bytes = summary.scanned_bytes,
                     .repeats_left_out = summary.repeats_left_out,
                     .steps = summary.steps,
                     .is_stopped = summary.is_stopped,
                     .findings = summary.findings,
                     .peak_host_bytes = summary.peak_host_bytes,
                     .peak_device_bytes = summary.peak_device_bytes,
                     .unmatched = summary.unmatched};
  for (const auto& [gap, count] : coverage.commonest_gaps(kGapsLogged)) {
    event.commonest_unchecked.push_back(
        {std::string(gap.op), short_kernel_name(gap.kernel), std::string(gap.why), count});
  }
  for (const auto& [op, kernel, dtype, calls] : summary.operators)
    event.operators.push_back({actor_of({.op = op, .kernel = kernel}), info(dtype).name, calls});
  return event;
}

std::string unchecked_uses_sentence(uint64_t count) {
  return count_of(count, "loss, decision or copy to the host", "losses, decisions or copies to the host") +
         " could not be scanned";
}

// Launches whose results are still to come are left out: they follow the one that is blamed.
std::string gaps_before_stop(const Coverage& coverage) {
  uint64_t count = coverage.outside_window;
  for (const auto& [gap, launches] : coverage.gaps) count += launches;
  if (count == 0) return unchecked_uses(coverage);
  return fmt::format("nanwatch: {} of {} went unchecked, so the trouble may have begun there:\n{}{}", count,
                     count_of(coverage.launches, "launch", "launches"), list_of_gaps(coverage),
                     unchecked_uses(coverage));
}

std::string text_of(const Summary& summary) {
  if (summary.is_stopped) return gaps_before_stop(summary.coverage);
  std::string text = lingering_births(summary.lingering) + unchecked_launches(summary.coverage) +
                     unchecked_uses(summary.coverage);
  for (const std::string& sentence : summary.unmatched) text += "nanwatch: " + printable(sentence) + "\n";
  if (summary.repeats_left_out > 0)
    text += fmt::format("nanwatch: the worker files leave out {}\n",
                        count_of(summary.repeats_left_out, "repeated line"));
  text += summary.first_cause;
  if (summary.coverage.launches == 0 || (!text.empty() && summary.findings == 0)) return text;
  const std::string launches = count_of(summary.coverage.launches, "launch", "launches");
  if (summary.findings > 0)
    return with_rank(fmt::format("nanwatch: {} in {}", count_of(summary.findings, "finding"), launches)) +
           "\n" + text;
  return with_rank(fmt::format("nanwatch: nothing found in {}, all checked", launches)) + "\n";
}

}  // namespace nanwatch
