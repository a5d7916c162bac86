#include "tools/nanwatch/report/site_counts.h"

#include <fmt/format.h>

#include <algorithm>

#include "report/vocabulary.h"

namespace nanwatch::logs {
namespace {

constexpr size_t kMostSitesCounted = 1000;

LoggedSite site_of(const BirthEvent& birth) {
  return {birth, birth.module, birth.cause, birth.is_nan, birth.likely_cause};
}

std::string site_key_of(const LoggedSite& site) {
  const auto line = [](const std::optional<Frame>& frame) {
    return frame ? fmt::format("{}:{}", frame->file, frame->line) : "";
  };
  return fmt::format("{}\n{}\n{}\n{}\n{}\n{} {}", site.op, site.node, line(site.site),
                     line(site.library_site), site.module, site.cause ? name_of(*site.cause) : "",
                     site.is_nan);
}

}  // namespace

std::string site_key_of(const BirthEvent& birth) {
  return site_key_of(site_of(birth));
}

void ProcessSites::set(LoggedSite site) {
  std::string key = site_key_of(site);
  if (site.reported_as != "birth" && (by_key_.size() < kMostSitesCounted || by_key_.contains(key)))
    by_key_[std::move(key)] = std::move(site);
}

void ProcessSites::note_first(const FindingEvent& finding) {
  LoggedSite site = site_of(finding.origin);
  const auto known = by_key_.find(site_key_of(site));
  if (known != by_key_.end()) {
    if (!finding.is_warning) known->second.reported_as = "finding";
    return;
  }
  site.reported_as = finding.is_warning ? "warning" : "finding";
  site.tally.add(finding.origin.step);
  set(std::move(site));
}

void SiteCounts::add(const ProcessSites& sites, int rank) {
  for (const auto& [key, site] : sites.by_key_) {
    if (by_key_.size() == kMostSitesCounted && !by_key_.contains(key)) continue;
    const auto [entry, is_new] = by_key_.try_emplace(key, SiteCount{site});
    entry->second.ranks.add(rank);
    if (is_new) continue;
    entry->second.site.tally.add(site.tally);
    if (site.reported_as == "finding") entry->second.site.reported_as = site.reported_as;
  }
}

std::vector<const SiteCount*> SiteCounts::in_order() const {
  std::vector<const SiteCount*> ordered;
  ordered.reserve(by_key_.size());
  for (const auto& [key, count] : by_key_) ordered.push_back(&count);
  std::ranges::stable_sort(ordered, {}, [](const SiteCount* count) {
    return std::pair(count->site.reported_as != "finding", count->site.tally.first_step);
  });
  return ordered;
}

const SiteCount* SiteCounts::find(const BirthEvent& birth) const {
  const auto found = by_key_.find(site_key_of(birth));
  return found == by_key_.end() ? nullptr : &found->second;
}

}  // namespace nanwatch::logs
