// The one record of something that happened in a watched process. It is plain data, with every stack resolved
// to frames, so it means the same in that process and in `nanwatch report`:
//
//   the judge ──resolve.h──┐           ┌── finding_story.h, failure_story.h ──> terminal, report and page
//                          ├─> Event ──┤
//   shim/failures ─────────┘           └── event_json.h <──> a line of the event log
//
// Whatever a story says must therefore be a member here, and a field in event_json.cpp. docs/reports.md lists
// the fields. They may be added to, but not changed or dropped.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "report/failure_event.h"
#include "report/finding_event.h"

namespace nanwatch {

inline constexpr uint64_t kEventSchema = 1;

// `alloc_recovered`: a retry has mended an allocation that was logged as failed.
struct RecoveryEvent {
  uint64_t id = 0;  // of the failure
  uint64_t bytes = 0;
};

// `first_cause`: the failure that the process itself blames, as it ends.
struct FirstCauseEvent {
  int64_t status = 0;  // of the process
  uint64_t id = 0;     // this and the rest are of the failure
  std::string cause;   // the name of its event
  std::string headline;
  uint64_t step = 0;
  std::optional<Frame> site;
};

// `summary`: the last event of a process that was not killed. lineage/coverage.h explains the counts.
struct SummaryEvent {
  struct Gap {
    std::string op;  // empty for a bare kernel
    std::string kernel;
    std::string why;
    uint64_t launches = 0;
  };
  struct Calls {
    std::string op;
    std::string dtype;
    uint64_t count = 0;
  };

  uint64_t launches = 0;
  uint64_t checked = 0;
  uint64_t inferred = 0;
  uint64_t unchecked = 0;
  uint64_t unchecked_uses = 0;
  std::vector<std::string> limits_reached;
  uint64_t outside_window = 0;
  uint64_t missed_by_wrappers = 0;
  uint64_t scan_launches = 0;
  uint64_t scanned_bytes = 0;
  uint64_t repeats_left_out = 0;  // of the worker files
  uint64_t steps = 0;
  bool is_stopped = false;
  uint64_t findings = 0;
  uint64_t warnings = 0;
  std::vector<LoggedSite> sites;
  uint64_t peak_host_bytes = 0;
  uint64_t peak_device_bytes = 0;
  std::vector<std::string> unmatched;
  std::vector<Gap> commonest_unchecked;
  std::vector<Calls> operators;
  uint64_t left_out = 0;  // lines that could not be written to this log
};

// `log_full`: no more events of one kind will be logged.
struct LogFullEvent {
  std::string kind;
  uint64_t bytes = 0;  // that they have taken
};

// One that a later version logged.
struct UnknownEvent {
  std::string name;
};

struct Event {
  using Body = std::variant<UnknownEvent, BirthEvent, FindingEvent, FailureEvent, RecoveryEvent,
                            FirstCauseEvent, SummaryEvent, LogFullEvent, LoggedSite>;

  uint64_t schema = kEventSchema;
  double time = 0;  // in seconds since 1970
  uint64_t pid = 0;
  int rank = 0;
  std::string host;
  Body body;
};

}  // namespace nanwatch
