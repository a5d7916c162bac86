// One incident as a report gives it: the story that the terminal told, and then which ranks it concerns.
#pragma once

#include <string>

#include "report/story.h"
#include "tools/nanwatch/report/incidents.h"

namespace nanwatch::logs {

struct Account {
  const Incident* incident = nullptr;
  std::string headline;
  std::string where;  // the operator and its line, for a list
  Story story;
  std::string advice;
};

// `names_ranks` is false for a job of one process.
Account account_of(const Incident& incident, bool names_ranks);

}  // namespace nanwatch::logs
