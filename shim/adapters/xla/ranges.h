// What XLA is doing on the calling thread, as its NVTX ranges tell.
#pragma once

#include "adapters/xla/dispatch.h"
#include "adapters/xla/opaque_calls.h"

namespace nanwatch::xla {

// One run of a program, on one device.
struct Run {
  const Program* program = nullptr;  // null if it is not described
  std::shared_ptr<Dispatch> dispatch;
  std::vector<const Thunk*> thunks;  // the open ones, outermost first; null for one that is not described
  StreamRef stream;                  // on which its results are ready, once that is known
  OpaqueCalls calls;
  // To be judged when the innermost thunk has ended.
  std::optional<std::pair<StreamRef, Observation>> decision;

  const Thunk* thunk() const { return thunks.empty() ? nullptr : thunks.back(); }
};

RangeListener& xla_listener();

// Null outside any program, and in a trial.
Run* current_run();

// The thread is compiling, or runs one of the autotuner's candidates.
bool is_in_trial();
// It is between two such runs, where the autotuner reads their results.
bool is_between_trials();

}  // namespace nanwatch::xla
