#include "frameworks/torch.h"

#include <dlfcn.h>

#include <atomic>

#include "frameworks/torch_abi.h"
#include "frameworks/torch_thread.h"
#include "report/log.h"
#include "watch/guard.h"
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
  try {
    torch::Abi::calibrate(library).add_global_callback(on_start, on_end);
  } catch (const torch::UnknownTorch& error) {
    warn(std::string("this PyTorch is not one that nanwatch knows (") + error.what() +
         "). Its kernels are checked one by one instead, as far as their code tells what they write.");
  }
}

// c10::Device
struct Device {
  int8_t type;
  int8_t index;
};

void note_block(Session& session, uint64_t address, int64_t bytes, int device) {
  const Range range{address, address + std::abs(bytes)};
  // A C++ program imports nothing.
  attach();
  const std::optional<Label> label =
      bytes > 0 ? torch::Thread::current().explicit_allocation(session, device) : std::nullopt;

  const std::lock_guard lock(session.mutex);
  if (bytes < 0) {
    session.allocations.remove_block(range);
    session.ledger.forget(range);
    return;
  }
  session.allocations.add_block(range);
  if (label) {
    session.ledger.arrive(range, Cause::uninitialised, *label);
  } else {
    session.ledger.allocate(range);
  }
}

}  // namespace

void on_torch_imported() noexcept {
  // Other packages have a module of that name too.
  if (!loaded_torch()) return;
  is_imported = true;
  if (has_cuda_started) with_running_session([](Session&) { attach(); });
}

void on_cuda_started() {
  has_cuda_started = true;
  if (const std::string problem = python_stack_problem(); !problem.empty()) {
    static std::atomic<bool> has_warned = false;
    if (!has_warned.exchange(true)) warn("reports will have no Python lines: " + problem);
  }
  if (is_imported) attach();
}

// The caching allocator reports each block here, with its own mutex held. `bytes` is negative for a free.
#define REPORT_MEMORY_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
[[gnu::visibility("default")]] void report_memory_usage(void* address, int64_t bytes, size_t allocated,
                                                        size_t reserved,
                                                        Device device) asm(REPORT_MEMORY_USAGE);

void report_memory_usage(void* address, int64_t bytes, size_t allocated, size_t reserved, Device device) {
  if (device.type == torch::kCudaDevice) {
    with_running_session([&](Session& session) {
      note_block(session, reinterpret_cast<uintptr_t>(address), bytes, device.index);
    });
  }
  static constinit std::atomic<decltype(&report_memory_usage)> real = nullptr;
  if (!real) {
    void* next = dlsym(RTLD_NEXT, REPORT_MEMORY_USAGE);
    void* const c10 = next ? nullptr : dlopen("libc10.so", RTLD_LAZY | RTLD_NOLOAD);
    if (c10) next = dlsym(c10, REPORT_MEMORY_USAGE);
    real = reinterpret_cast<decltype(&report_memory_usage)>(next);
  }
  if (real) real.load()(address, bytes, allocated, reserved, device);
}

}  // namespace nanwatch
