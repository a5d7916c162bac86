// All that the event logs of one job say, in memory that does not grow with their length.
#pragma once

#include <array>
#include <cstdint>
#include <istream>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "tools/nanwatch/logs/progress.h"
#include "tools/nanwatch/report/incidents.h"
#include "tools/nanwatch/report/site_counts.h"

namespace nanwatch::logs {

// The columns of Paddle's operator statistics.
inline constexpr std::string_view kCallColumns[] = {"fp16", "bf16", "fp32", "other"};
using CallCounts = std::array<uint64_t, std::size(kCallColumns)>;

struct Job {
  // Adds one file. Throws Failure if a newer nanwatch wrote it.
  void read(std::istream& log, Progress* progress = nullptr);

  Incidents findings;
  Incidents warnings;
  Incidents births;
  Incidents fatal_failures;
  Incidents waits;  // stalls, and a launcher's word that a rank failed: both follow from something else
  Incidents survived_failures;
  SiteCounts sites;

  Ranks ranks;
  Ranks finished;    // a process launched work and wrote its summary
  Ranks repeated;    // more than one did
  Ranks unfinished;  // a process wrote no summary
  Ranks overflowed;  // a log reached its size limit

  uint64_t events = 0;
  uint64_t damaged_lines = 0;
  uint64_t launches = 0;
  uint64_t checked = 0;
  uint64_t unchecked_uses = 0;
  std::set<std::string_view> limits_reached;  // what each means
  std::map<std::string, uint64_t> unmatched;  // in how many processes that launched work
  uint64_t working_processes = 0;
  std::map<std::pair<std::string, std::string>, uint64_t> unchecked;  // by name and reason
  std::map<std::string, CallCounts> calls;
};

}  // namespace nanwatch::logs
