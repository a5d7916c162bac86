// Sends each event where the mode wants it: the terminal, the event log, Paddle's files and the records.
#pragma once

#include <map>
#include <string>

#include "config/config.h"
#include "report/event_log.h"
#include "report/judgement.h"
#include "report/paddle_log.h"
#include "report/records.h"
#include "report/summary.h"

namespace nanwatch {

// Not thread-safe, but for events().
class Reporter {
 public:
  Reporter(const Config& config, Records& records)
      : config_(config), records_(records), events_(config.output_dir), workers_(config.output_dir) {}

  void publish(const Telling& telling);
  void close(Summary summary);

  EventLog& events() { return events_; }

 private:
  void tell(const Born& born);
  void tell(const Judgement& judgement);
  void tell(const Measured& measured);
  void tell_repeat(const Judgement& judgement);
  bool stops() const { return config_.mode == DebugMode::check_and_abort; }

  const Config& config_;
  Records& records_;
  EventLog events_;
  WorkerFiles workers_;
  std::map<size_t, LoggedSite> sites_;  // by number, so that a repeat resolves nothing
  // Counted apart, so that a flood of one kind cannot keep another from being printed.
  uint64_t birth_reports_ = 0;
  uint64_t escape_reports_ = 0;
  uint64_t repeat_lines_ = 0;
  uint64_t findings_ = 0;
  uint64_t warnings_ = 0;
  std::map<const char*, uint64_t> bad_lines_;  // by operator
  uint64_t repeats_left_out_ = 0;
};

}  // namespace nanwatch
