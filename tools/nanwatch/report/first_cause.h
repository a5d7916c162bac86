// Which of all that went wrong in a job came first, and which ranks only suffered from it.
#pragma once

#include "tools/nanwatch/report/job.h"

namespace nanwatch::logs {

struct FirstCause {
  const Incident* incident = nullptr;  // null if nothing did harm
  Ranks receivers;
  std::vector<const Incident*> received;  // their findings
};

FirstCause first_cause_of(const Job& job);

}  // namespace nanwatch::logs
