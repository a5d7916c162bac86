// Reports the program's failures as they happen, and remembers which came first. Thread-safe.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "base/guarded.h"
#include "config/config.h"
#include "failures/whereabouts.h"
#include "report/event_log.h"
#include "report/summary.h"

namespace nanwatch {

// What is done with a failure, besides logging it.
struct FailurePolicy {
  // How much of it is printed at once.
  enum class Voice : uint8_t {
    full,
    brief,  // a line now, and the rest if it turns out to have ended the process
    held,   // nothing until then
    silent,
  };

  Voice voice = Voice::full;
  bool needs_bad_exit = false;  // it can be the first cause only if the process ends with an error
  // For a failure that the program may handle, its launches so far. Many more show that it did.
  std::optional<uint64_t> launches;
};

class FailureLog {
 public:
  using Id = uint64_t;

  FailureLog(const Config& config, EventLog& events) : config_(config), events_(events) {}

  int stack_height() const { return config_.stack_height; }

  // False, and counted, if the same has failed in the same way before.
  bool is_new(std::string_view event, StackId stack, int64_t detail);

  // Gives it its id, logs it and prints it.
  Id publish(FailureEvent failure, const FailurePolicy& policy = {});

  // A retry has mended it.
  void recover(Id id, uint64_t bytes);
  bool has_recovered() const;

  // The process is aborting, so it will have no closing lines. Prints the last report if that was held back.
  void print_held_report();

  // The closing lines. Empty if the process succeeded and nothing is left to say.
  std::string first_cause(int exit_status, const Summary& summary);

  // So that a child never inherits it locked. Call it once; base/fork.h says in which order.
  void hold_across_forks() { state_.hold_across_forks(); }

 private:
  // A failure that may turn out to be the first cause.
  struct Candidate {
    FirstCauseEvent event;
    FailurePolicy policy;
    std::chrono::steady_clock::time_point time;
    std::string unprinted;  // its full report, if that has not been printed
  };

  struct State {
    std::set<std::tuple<std::string_view, StackId, int64_t>> seen;
    std::vector<Candidate> candidates;  // the earliest that were not recovered, and the latest
    Id last_id = 0;
    uint64_t unlisted = 0;  // failures that are not among the candidates: repeats, and those with no room
    uint64_t recoveries = 0;
    int full_reports = 0;
    int brief_reports = 0;
  };

  static void print(State& state, Candidate& candidate);

  const Config& config_;
  EventLog& events_;
  mutable Guarded<State> state_;
};

}  // namespace nanwatch
