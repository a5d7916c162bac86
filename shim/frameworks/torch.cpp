#include "frameworks/torch.h"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>

#include "base/guard.h"
#include "base/log.h"
#include "frameworks/torch_abi.h"
#include "frameworks/torch_thread.h"
#include "watch/failed_allocations.h"
#include "watch/failed_calls.h"
#include "watch/session.h"

namespace nanwatch {
namespace {

std::atomic<bool> is_imported = false;
std::atomic<bool> has_cuda_started = false;
std::atomic<bool> has_tried = false;

void* loaded_torch() {
  return dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
}

torch::NoContext on_start(const torch::RecordFunction* record) {
  with_running_session([&](Session& session) { torch::Thread::current().enter(session, record); });
  return {};
}

void on_end(const torch::RecordFunction* record, void*) {
  with_running_session([&](Session& session) { torch::Thread::current().leave(session, record); });
}

void attach() {
  void* const library = has_tried ? nullptr : loaded_torch();
  if (!library || has_tried.exchange(true)) return;
  torch::Thread::guard_tables_across_forks();
  try {
    torch::Abi::calibrate(library).add_global_callback(on_start, on_end);
  } catch (const torch::UnknownTorch& error) {
    warn(std::string("this PyTorch is not one that nanwatch knows (") + error.what() +
         "). Its kernels are checked one by one instead, as far as their code tells what they write.");
  }
}

}  // namespace

void on_torch_imported() noexcept {
  // Other packages have a module of that name too.
  if (!loaded_torch()) return;
  is_imported = true;
  if (has_cuda_started || load_config(environ).config.devices.cpu)
    with_session(Session::get(), [](Session&) {
      attach();
      listen_to_python();
    });
}

void on_cuda_started() {
  has_cuda_started = true;
  if (const std::string problem = python_stack_problem(); !problem.empty()) {
    static std::atomic<bool> has_warned = false;
    if (!has_warned.exchange(true)) warn("reports will have no Python lines: " + problem);
  }
  if (is_imported) attach();
}

void on_torch_block(Session& session, uint64_t address, int64_t bytes, int device) {
  const Range range{address, address + std::abs(bytes)};
  // A C++ program imports nothing.
  attach();
  if (bytes < 0) {
    const std::lock_guard lock(session.mutex);
    session.allocations.remove_block(range);
    session.ledger.forget(range);
    return;
  }
  on_block_found(session, bytes);
  const std::optional<WorkSite> site = torch::Thread::current().explicit_allocation(session, device);
  const AllocSite origin = torch::Thread::current().origin();

  const std::lock_guard lock(session.mutex);
  session.batch.note_coming_write(range);
  session.allocations.add_block(range, origin);
  if (site) {
    session.ledger.arrive(range, Cause::uninitialised, *site);
  } else {
    session.ledger.allocate(range);
  }
}

}  // namespace nanwatch
