#include "adapters/torch/attach.h"

#include <dlfcn.h>

#include <atomic>

#include "adapters/running_operator.h"
#include "adapters/torch/schemas.h"
#include "adapters/torch/thread.h"
#include "process/running.h"

namespace nanwatch::torch {
namespace {

std::atomic<uint64_t> operator_callback = 0;

void* find_library() {
  return dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
}

NoContext on_event_start(const RecordFunction* record) {
  with_running_engine([&](Engine& engine) { Thread::current().enter(engine, record); });
  return {};
}

void on_event_end(const RecordFunction* record, void*) {
  with_running_engine([&](Engine& engine) { Thread::current().leave(engine, record); });
}

}  // namespace

bool has_library_loaded() {
  return find_library() != nullptr;
}

void listen_to_operators(bool listens) {
  if (const uint64_t callback = operator_callback) Abi::get().switch_callback(callback, listens);
}

void attach() {
  static std::atomic<bool> has_tried = false;
  void* const library = has_tried ? nullptr : find_library();
  if (!library || has_tried.exchange(true)) return;
  Abi::hold_across_forks();
  Schemas::hold_across_forks();
  try {
    // Ranges have a callback of their own, since they tell of an optimizer's steps.
    const Abi& abi = Abi::calibrate(library);
    abi.add_global_callback(on_event_start, on_event_end, std::array{RecordScope::user_range});
    operator_callback = abi.add_global_callback(
        on_event_start, on_event_end, std::array{RecordScope::function, RecordScope::backward_node});
  } catch (const UnknownTorch& error) {
    warn_of_unknown_version("PyTorch", error.what());
  }
}

}  // namespace nanwatch::torch
