#include "report/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/kernel_name.h"
#include "base/log.h"
#include "report/advice.h"
#include "report/finding_story.h"
#include "report/limits.h"
#include "report/resolve.h"
#include "report/words.h"

namespace nanwatch {
namespace {

constexpr size_t kGapsShown = 5;
constexpr size_t kGapsLogged = 20;
constexpr size_t kSitesShown = 20;
constexpr size_t kSitesLogged = 500;

std::string list_of(std::span<const ToldSite> sites) {
  std::string text;
  for (const ToldSite& told : sites.first(std::min(kSitesShown, sites.size()))) {
    const LoggedSite site = resolve_site(told);
    const std::string when = how_often(site.tally);
    text += fmt::format("  {}{}{}{}\n", told.verdict == Verdict::ignore ? "" : site.reported_as + ": ",
                        headline_of(site), site.likely_cause.empty() ? "" : ": " + site.likely_cause,
                        when.empty() ? "" : " (" + when + ")");
  }
  if (sites.size() > kSitesShown) text += fmt::format("  and {} more\n", sites.size() - kSitesShown);
  return text;
}

std::string lingering_births(const SiteLists& lists) {
  const std::vector<ToldSite>& sites = lists.lingering;
  if (sites.empty()) return {};
  return fmt::format("nanwatch: non-finite values appeared at {} and were not seen to do harm:\n{}{}",
                     count_of(sites.size(), "site"), list_of(sites), way_to_stop_at_birth(lists));
}

std::string findings_and_warnings(const Summary& summary) {
  std::vector<std::string> counts;
  if (summary.findings > 0) counts.push_back(count_of(summary.findings, "finding"));
  if (summary.warnings > 0) counts.push_back(count_of(summary.warnings, "warning"));
  if (counts.empty()) return {};
  std::vector<ToldSite> escaped = summary.sites.told;
  std::erase_if(escaped, [](const ToldSite& site) { return site.verdict == Verdict::ignore; });
  std::ranges::stable_sort(escaped, std::greater{}, &ToldSite::verdict);
  return with_rank(fmt::format("nanwatch: {} in {}", fmt::join(counts, " and "),
                               count_of(summary.coverage.launches, "launch", "launches"))) +
         "\n" + list_of(escaped);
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
                     .inferred = coverage.inferred,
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
                     .warnings = summary.warnings,
                     .peak_host_bytes = summary.peak_host_bytes,
                     .peak_device_bytes = summary.peak_device_bytes,
                     .unmatched = summary.unmatched};
  for (const auto& [gap, count] : coverage.commonest_gaps(kGapsLogged)) {
    event.commonest_unchecked.push_back(
        {std::string(gap.op), short_kernel_name(gap.kernel), std::string(gap.why), count});
  }
  // The summary always has room in the log, so its size needs a bound of its own.
  std::vector<ToldSite> sites = summary.sites.told;
  std::ranges::stable_sort(sites, std::greater{}, &ToldSite::verdict);
  for (const ToldSite& site : std::span(sites).first(std::min(kSitesLogged, sites.size())))
    event.sites.push_back(resolve_site(site));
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
  std::string text = lingering_births(summary.sites) + unchecked_launches(summary.coverage) +
                     unchecked_uses(summary.coverage);
  for (const std::string& sentence : summary.unmatched) text += "nanwatch: " + printable(sentence) + "\n";
  if (summary.repeats_left_out > 0)
    text += fmt::format("nanwatch: the worker files leave out {}\n",
                        count_of(summary.repeats_left_out, "repeated line"));
  text += summary.first_cause;
  text.insert(0, findings_and_warnings(summary));
  if (summary.coverage.launches == 0 || !text.empty()) return text;
  return with_rank(fmt::format("nanwatch: nothing found in {}, all checked",
                               count_of(summary.coverage.launches, "launch", "launches"))) +
         "\n";
}

}  // namespace nanwatch
