// How often each site was reported, added up over a job's processes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "report/finding_event.h"
#include "tools/nanwatch/report/ranks.h"

namespace nanwatch::logs {

struct SiteCount {
  LoggedSite site;
  Ranks ranks;
};

// The sites of one process. A later count of a site replaces an earlier one.
class ProcessSites {
 public:
  void set(LoggedSite site);
  // For a process that may be killed before it counts anything.
  void note_first(const FindingEvent& finding);

 private:
  friend class SiteCounts;
  std::map<std::string, LoggedSite> by_key_;
};

class SiteCounts {
 public:
  void add(const ProcessSites& sites, int rank);
  // Only those that escaped: findings, then warnings, each earliest first.
  std::vector<const SiteCount*> in_order() const;
  // Null if it is not known.
  const SiteCount* find(const BirthEvent& birth) const;

 private:
  std::map<std::string, SiteCount> by_key_;
};

// Equal for the births of one site, on any rank.
std::string site_key_of(const BirthEvent& birth);

}  // namespace nanwatch::logs
