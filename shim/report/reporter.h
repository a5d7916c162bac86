// Sends each verdict where the mode wants it: the terminal, the event log and Paddle's files.
#pragma once

#include <mutex>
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

  void publish(const Verdict& verdict);
  void close(const Summary& summary);
  // Of the last finding, with its place.
  const std::string& last_headline() const { return last_headline_; }

  // Prints a failure of the program's, with the stacks of `label`, and logs it as `event` with its site.
  // `details` is the text of a Page. Thread-safe.
  void publish_failure(std::string_view event, const std::string& headline, const std::string& details,
                       const Label& label, nlohmann::ordered_json fields);
  // A runtime call that returned an error. Thread-safe.
  void log_failed_call(std::string_view function, int error, const Label& label);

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
  std::set<std::string> told_;
  std::string last_headline_;
  uint64_t reports_ = 0;

  std::mutex failures_mutex_;
  std::set<std::pair<StackId, int>> failures_;
};

}  // namespace nanwatch
