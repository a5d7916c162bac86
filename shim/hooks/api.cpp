// The functions behind include/nanwatch/nanwatch.h.
#include "engine/sites.h"
#include "process/start.h"

namespace nanwatch {
namespace {

constexpr long long kCouldNotScan = -1;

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

}  // extern "C"
#pragma GCC visibility pop
