// Reports the program's failures as they happen, and remembers which came first. Thread-safe.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "base/fork.h"
#include "config/config.h"
#include "lineage/work_site.h"
#include "report/event_log.h"
#include "report/page.h"
#include "report/summary.h"

namespace nanwatch {

// Where the program was when something failed.
struct Whereabouts {
  std::string_view function;  // the call that failed
  WorkSite site;              // with the whole stack
  std::string odd_upload;     // a sentence, if a call site has lately sent an unusual size
};

struct Failure {
  enum class Voice : uint8_t {
    full,
    brief,  // a line now, and the rest if it turns out to have ended the process
    held,   // nothing until then
    silent,
  };

  std::string_view event;
  std::string headline;
  std::optional<Frame> site;
  uint64_t step = 0;
  uint64_t launches = 0;  // so far, for a failure that the program may handle
  Page page;
  std::string advice;
  Voice voice = Voice::full;
  bool is_recovered = false;
  bool needs_bad_exit = false;  // it counts only if the process ends with an error
};

class FailureLog {
 public:
  using Id = uint64_t;

  FailureLog(const Config& config, EventLog& events) : config_(config), events_(events) {}

  // False, and counted, if the same has failed in the same way before.
  bool is_new(std::string_view event, StackId stack, int64_t detail);

  // A failure whose page starts with the call, its line and its stacks.
  Failure begin(std::string_view event, std::string headline, const Whereabouts& where,
                std::string_view title = "call") const;
  void add_stacks(Page& page, const Stack& stack) const;
  Id publish(const Failure& failure, nlohmann::ordered_json fields);

  // A retry has mended it.
  void recover(Id id, uint64_t bytes);
  bool has_recovered() const;

  // The process is aborting, so it will have no closing lines. Prints the last report if that was held back.
  void print_held_report();
  void hold_across_forks() { nanwatch::hold_across_forks(mutex_); }

  // The closing lines. Empty if the process succeeded and nothing is left to say.
  std::string first_cause(int exit_status, const Summary& summary);

 private:
  struct Record {
    Id id = 0;
    std::string_view event;
    std::string headline;
    std::optional<Frame> site;
    std::string unprinted;  // its full report, if only a line was printed
    uint64_t step = 0;
    std::chrono::steady_clock::time_point time;
    bool needs_bad_exit = false;
    uint64_t launches = 0;
  };

  void print(const Failure& failure, Record& record);

  const Config& config_;
  EventLog& events_;
  mutable std::mutex mutex_;
  std::set<std::tuple<std::string_view, StackId, int64_t>> seen_;
  std::vector<Record> records_;  // the earliest that were not recovered, and the latest
  Id last_id_ = 0;
  uint64_t unrecorded_ = 0;
  uint64_t recoveries_ = 0;
  int full_reports_ = 0;
  int brief_reports_ = 0;
};

}  // namespace nanwatch
