// Sends each event where the mode wants it: the terminal, the event log and Paddle's files.
#pragma once

#include <map>
#include <set>
#include <string>

#include "config/config.h"
#include "report/event_log.h"
#include "report/paddle_log.h"
#include "report/summary.h"

namespace nanwatch {

// publish(), close() and last_headline() need one caller at a time.
class Reporter {
 public:
  explicit Reporter(const Config& config)
      : config_(config), events_(config.output_dir), workers_(config.output_dir) {}

  void publish(const LineageEvent& event);
  void close(Summary summary);
  // Of the last finding, with its place.
  const std::string& last_headline() const { return last_headline_; }

  EventLog& events() { return events_; }

 private:
  void tell(const Born& born);
  void tell(const Finding& finding);
  void tell(const Measured& measured);
  bool is_first(std::string_view what, const Birth& birth);
  void print(const std::string& report);
  bool stops() const { return config_.mode == DebugMode::check_and_abort; }

  const Config& config_;
  EventLog events_;
  WorkerFiles workers_;
  std::set<std::string> told_;  // see is_first()
  std::string last_headline_;
  uint64_t reports_ = 0;
  uint64_t findings_ = 0;
  std::map<const char*, uint64_t> bad_lines_;  // by operator
  uint64_t repeats_left_out_ = 0;
};

}  // namespace nanwatch
