// The functions behind include/nanwatch/nanwatch.h and python/nanwatch.
#include <algorithm>

#include "engine/results.h"
#include "engine/sites.h"
#include "engine/waits.h"
#include "process/start.h"
#include "report/records.h"

namespace nanwatch {
namespace {

constexpr long long kCouldNotScan = -1;
// A kernel may be waiting for the thread that asks.
constexpr std::chrono::seconds kResultPatience{30};

long long check_buffer(Engine& engine, const Input& buffer, CUstream handle, const char* name) {
  if (buffer.view.numel() == 0) return 0;
  const StreamRef stream = engine.streams().find(handle ? handle : CU_STREAM_LEGACY);
  if (!stream.can_scan() || stream.is_capturing()) return kCouldNotScan;
  WorkSite site = engine.sites().here(stream.device());
  site.op = intern_range(name ? name : "");
  if (site.op.empty()) site.op = "nanwatch_check";
  const std::optional<uint64_t> count = engine.inspect(stream, site, buffer);
  return count ? static_cast<long long>(*count) : kCouldNotScan;
}

}  // namespace
}  // namespace nanwatch

using nanwatch::Engine;
using nanwatch::start_engine;
using nanwatch::with_engine;

#pragma GCC visibility push(default)
extern "C" {

int nanwatch_v1_active() {
  return start_engine() != nullptr;
}

void nanwatch_v1_step() {
  with_engine(start_engine(), [](Engine& engine) { engine.end_step(); });
}

void nanwatch_v1_pause() {
  with_engine(start_engine(), [](Engine& engine) { engine.pause(); });
}

void nanwatch_v1_resume() {
  with_engine(start_engine(), [](Engine& engine) { engine.resume(); });
}

long long nanwatch_v1_check(const void* pointer, int dtype, int rank, const int64_t* sizes,
                            const int64_t* strides, void* stream, const char* name) {
  using namespace nanwatch;
  if (dtype < 0 || dtype >= std::ssize(kDTypes) || rank < 0 || (rank > 0 && (!sizes || !strides)))
    return kCouldNotScan;
  const std::span<const int64_t> all_sizes(sizes, rank);
  const std::span<const int64_t> all_strides(strides, rank);
  const std::optional<View> view =
      View::strided(reinterpret_cast<uintptr_t>(pointer), static_cast<DType>(dtype), all_sizes, all_strides);
  long long count = kCouldNotScan;
  with_engine(start_engine(), [&](Engine& engine) {
    if (view)
      count = check_buffer(engine, {*view, Shape::of(all_sizes, all_strides)}, static_cast<CUstream>(stream),
                           name);
  });
  return count;
}

// Has all work so far judged, which may stop the program as any wait does. `is_ending` at the end of a test.
void nanwatch_v1_wait(int is_ending) {
  with_engine(start_engine(), [&](Engine& engine) {
    engine.await_results(nanwatch::kResultPatience);
    if (is_ending) engine.results().judge_ending();
    engine.waits().on_work_done();
  });
}

// Writes a line of JSON for each record whose revision is above that one, if there is room for them all.
// Returns how many bytes that takes.
size_t nanwatch_v1_findings(uint64_t revision, char* buffer, size_t capacity) {
  std::string lines;
  with_engine(start_engine(),
              [&](Engine& engine) { lines = engine.results().records().json_lines_since(revision); });
  if (lines.size() <= capacity) std::ranges::copy(lines, buffer);
  return lines.size();
}

// For a test runner: while stops are held, a finding is only recorded. --raise has its own way, and wins.
void nanwatch_v1_hold_stops(int are_held) {
  with_engine(start_engine(),
              [&](Engine& engine) { engine.results().hold_stops(are_held && !engine.config().raise); });
}

}  // extern "C"
#pragma GCC visibility pop
