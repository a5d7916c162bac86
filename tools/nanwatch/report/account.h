// One incident as a report gives it: the story that the terminal told, and then which ranks it concerns.
#pragma once

#include <string>
#include <vector>

#include "report/story.h"
#include "tools/nanwatch/report/incidents.h"
#include "tools/nanwatch/report/site_counts.h"

namespace nanwatch::logs {

struct Account {
  const Incident* incident = nullptr;
  std::string headline;
  std::string where;  // the operator and its line, for a list
  Story story;
  std::vector<std::string> advice;  // a line each
};

// `names_ranks` is false for a job of one process.
Account account_of(const Incident& incident, const SiteCounts& counts, bool names_ranks);

}  // namespace nanwatch::logs
