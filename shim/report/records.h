// The findings and warnings that a program can ask for, one record for each site. Thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/guarded.h"
#include "report/finding_event.h"

namespace nanwatch {

class Records {
 public:
  void add(size_t site_number, FindingRecord record);
  void count(size_t site_number, const LoggedSite& site);

  // A line of JSON for each record whose `revision` is above that one, oldest first.
  std::string json_lines_since(uint64_t revision);
  uint64_t count_stops() { return state_.lock()->stops; }
  // Of the finding that last stopped the program. Empty if none has.
  std::string json_of_last_stop();
  std::string headline_of_last_stop();

  void hold_across_forks() { state_.hold_across_forks(); }

 private:
  struct State {
    std::map<size_t, FindingRecord> by_site;
    std::optional<FindingRecord> last_stop;
    uint64_t stops = 0;
    uint64_t revision = 0;
  };

  Guarded<State> state_;
};

}  // namespace nanwatch
