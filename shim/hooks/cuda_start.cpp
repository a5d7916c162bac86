#include "hooks/cuda_start.h"

#include <atomic>

#include "base/log.h"
#include "hooks/cupti.h"
#include "process/start.h"
#include "process/unwatched.h"

namespace nanwatch {
namespace {

void warn_if_python_is_unreadable() {
  static std::atomic<bool> has_warned = false;
  const std::string problem = python_stack_problem();
  if (!problem.empty() && !has_warned.exchange(true)) warn("reports will have no Python lines: " + problem);
}

}  // namespace

void on_init(Call& call, unsigned) {
  // CUPTI can tell of a call only after an earlier cuInit has done all this.
  if (call.is_past()) return;
  call.forward();
  note_cuda_start(call.result());
  if (!call.succeeded()) return;
  Engine& engine = call.engine();
  subscribe_to_cupti(engine.config());
  warn_if_python_is_unreadable();
  for (Adapter* adapter : engine.adapters()) adapter->on_cuda_start(engine);
  listen_to_python();
}

}  // namespace nanwatch
