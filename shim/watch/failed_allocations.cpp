#include "watch/failed_allocations.h"

#include <sys/sysinfo.h>

#include <fstream>

#include "watch/failed_calls.h"
#include "watch/operation.h"
#include "watch/results.h"
#include "watch/session.h"
#include "watch/stop.h"

namespace nanwatch {
namespace {

// A request that has shrunk further than this is for something else.
constexpr uint64_t kMostShrinkage = 16;

struct Attempt {
  Whereabouts where;
  Shortage shortage;
  // Nothing while it is held back: PyTorch's allocator retries, and says so when it gives up.
  std::optional<FailureLog::Id> id;
};

// The thread's last failure, until its next allocation. It is leaked if the thread ends first.
[[gnu::tls_model("initial-exec")]] constinit thread_local Attempt* open_attempt = nullptr;

std::unique_ptr<Attempt> take_attempt() {
  return std::unique_ptr<Attempt>(std::exchange(open_attempt, nullptr));
}

void measure_host(Shortage& shortage) {
  struct sysinfo host{};
  sysinfo(&host);
  shortage.total = host.totalram * host.mem_unit;
  shortage.free = host.freeram * host.mem_unit;
  // That leaves out the page cache, which gives way.
  std::ifstream file("/proc/meminfo");
  for (std::string word; file >> word;) {
    if (uint64_t kib = 0; word == "MemAvailable:" && file >> kib) shortage.free = kib << 10;
  }
}

Shortage shortage_of(Session& session, std::optional<int> device, uint64_t bytes, bool may_call_cuda) {
  Shortage shortage{device, bytes};
  if (!device) measure_host(shortage);
  if (const auto left = device && may_call_cuda ? memory_left(session) : std::nullopt) {
    shortage.free = left->free;
    shortage.total = left->total;
  }
  const std::lock_guard lock(session.mutex);
  shortage.holdings = session.allocations.holdings(device);
  for (const Holding& holding : shortage.holdings) shortage.held += holding.bytes;
  if (device) shortage.held = session.allocations.bytes_on(*device);
  return shortage;
}

void report(Session& session, std::unique_ptr<Attempt> attempt, bool is_final) {
  const bool stops = session.config.on_oom == OnOom::stop;
  const bool expects_retry = !is_final && !stops && session.failures.has_recovered();
  attempt->id = report_shortage(session.failures, attempt->where, attempt->shortage,
                                expects_retry ? Outcome::likely_retried : Outcome::open);
  note_failure_on_this_thread();
  if (stops) stop_for(session, "Stopped with status 65. To let the program handle it: --on-oom report");
  open_attempt = attempt.release();
}

bool is_retry_of(const Attempt& attempt, uint64_t bytes) {
  const uint64_t wanted = attempt.shortage.wanted;
  if (bytes == wanted) return true;
  if (bytes > wanted || bytes < wanted / kMostShrinkage) return false;
  const std::optional<Frame> before = resolve_stack(attempt.where.site.stack).site();
  const std::optional<Frame> now = resolve_stack(capture_stack()).site();
  return before.has_value() == now.has_value() &&
         (!now || (now->file == before->file && now->line == before->line));
}

void on_success(Session& session, uint64_t bytes) {
  const std::unique_ptr<Attempt> attempt = take_attempt();
  if (!attempt->id) {
    attempt->shortage.holdings.clear();
    report_shortage(session.failures, attempt->where, attempt->shortage, Outcome::recovered);
  } else if (is_retry_of(*attempt, bytes)) {
    session.failures.recover(*attempt->id, bytes);
  }
}

void on_failure(Call& call, uint64_t bytes, Memory memory) {
  Session& session = call.session;
  ThreadActivity::current().has_failed = true;
  if (open_attempt && (!open_attempt->id || is_retry_of(*open_attempt, bytes))) return;
  take_attempt();

  std::optional<int> device;
  if (memory == Memory::device) device = call.is_only_observed ? 0 : current_reader(session).device;
  auto attempt = std::make_unique<Attempt>(
      Attempt{whereabouts(call), shortage_of(session, device, bytes, !call.is_only_observed)});
  if (device && passes_through(capture_stack(), "libc10_cuda")) {
    open_attempt = attempt.release();
  } else {
    report(session, std::move(attempt), false);
  }
}

}  // namespace

bool watch_allocation(Call& call, uint64_t bytes, Memory memory) {
  if (call.result() == CUDA_ERROR_OUT_OF_MEMORY) on_failure(call, bytes, memory);
  // Inside PyTorch's allocator it is the block that settles it, since one may take several allocations.
  if (call.succeeds() && open_attempt && open_attempt->id && !open_attempt->shortage.cache)
    on_success(call.session, bytes);
  return call.succeeds();
}

void on_block_found(Session& session, uint64_t bytes) {
  if (open_attempt) on_success(session, bytes);
}

void on_cache_exhausted(Session& session, int device, uint64_t bytes, Shortage::Cache cache) {
  if (open_attempt && open_attempt->id && is_retry_of(*open_attempt, bytes))
    return note_failure_on_this_thread();
  const std::unique_ptr<Attempt> earlier = take_attempt();
  const bool was_held_back = earlier && !earlier->id;
  auto attempt = std::make_unique<Attempt>(
      Attempt{whereabouts(session, was_held_back ? earlier->where.function : "PyTorch's allocator"),
              shortage_of(session, device, bytes, true)});
  attempt->shortage.cache = cache;
  report(session, std::move(attempt), true);
}

void settle_failed_allocation(Session& session) {
  if (open_attempt && !open_attempt->id) report(session, take_attempt(), true);
}

}  // namespace nanwatch
