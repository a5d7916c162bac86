// Reports about work that did not finish: because the device faulted, or because nothing moves any more.
#pragma once

#include <string>
#include <vector>

#include "device/timeline.h"
#include "failures/failure_log.h"
#include "failures/uploads.h"

namespace nanwatch {

struct Fault {
  std::string error;
  std::vector<Timeline::Unfinished> streams;
  bool has_unknown_launches = false;
};

// `where` is the call at which the error surfaced.
void report_fault(FailureLog& log, const Whereabouts& where, const Fault& fault);

struct Stall {
  enum class Kind : uint8_t { nothing_issued, nothing_finished, unknown };

  Kind kind = Kind::unknown;
  uint64_t seconds = 0;
  uint64_t step = 0;
  std::optional<WorkSite> last_launch;
  std::vector<Timeline::Unfinished> streams;
  std::vector<Upload> uploads;
  std::optional<OddUpload> odd_upload;
  std::vector<Stack> threads;  // Python's, the main one first
};

// A notebook or a prompt that is waiting for its user has not stalled.
bool is_waiting_for_user(const Stack& main_thread);

void report_stall(FailureLog& log, const Stall& stall);

}  // namespace nanwatch
