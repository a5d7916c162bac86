// What is said when the program ends.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lineage/coverage.h"
#include "report/event.h"
#include "report/judgement.h"

namespace nanwatch {

struct Summary {
  uint64_t steps = 0;
  uint64_t findings = 0;
  uint64_t warnings = 0;
  uint64_t repeats_left_out = 0;  // of the worker files
  uint64_t scan_launches = 0;
  uint64_t scanned_bytes = 0;
  uint64_t peak_host_bytes = 0;
  uint64_t peak_device_bytes = 0;
  bool is_stopped = false;
  std::string first_cause;  // the closing lines of a process in which something failed
  std::vector<std::string> unmatched;
  Coverage coverage;
  SiteLists sites;
  std::vector<OperatorCalls> operators;
};

SummaryEvent resolve_summary(const Summary& summary);

// One line if every launch was checked and there is nothing to tell.
std::string text_of(const Summary& summary);

// What had gone unchecked when a finding stopped the program. Empty if nothing had.
std::string gaps_before_stop(const Coverage& coverage);

// These two are shared with `nanwatch report`, which adds up the summaries of a job's processes.
inline constexpr std::string_view kWhyOutsideWindow =
    "outside --steps, between the steps of --every, or during a pause";
// "2 losses, decisions or copies to the host could not be scanned"
std::string unchecked_uses_sentence(uint64_t count);

}  // namespace nanwatch
