// The machine-readable record of a run: DIR/nanwatch.HOST.PID.jsonl.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/per_process.h"
#include "report/event.h"

namespace nanwatch {

// Thread-safe. With an empty `dir` it writes nothing.
class EventLog {
 public:
  // Each kind of event has this much room, so that a flood of births cannot crowd out a finding. The first
  // line that does not fit becomes a `log_full` event. A `summary` always fits, and its `left_out` field
  // counts the lines that were not written.
  static constexpr uint64_t kBytesPerKind = uint64_t{16} << 20;

  explicit EventLog(std::string dir, uint64_t bytes_per_kind = kBytesPerKind);
  ~EventLog();

  // Adds the time and the process.
  void write(Event::Body body) noexcept;

 private:
  struct State;

  void record(State& state, Event::Body body) const;

  std::string dir_;
  uint64_t bytes_per_kind_;
  std::unique_ptr<PerProcess<State>> state_;
};

}  // namespace nanwatch
