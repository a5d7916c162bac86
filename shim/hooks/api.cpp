// The functions that are there to be called: those behind include/nanwatch/nanwatch.h, and NVTX's way in.
#include <cstdint>

#include "frameworks/nvtx.h"
#include "watch/operation.h"
#include "watch/results.h"
#include "watch/session.h"

namespace nanwatch {
namespace {

constexpr long long kCouldNotLook = -1;

long long check_buffer(Session& session, const View& view, const Shape& shape, CUstream stream,
                       const char* name) {
  if (view.numel() == 0) return 0;
  const std::optional<Queue> queue =
      session.has_driver() ? queue_for(session, stream ? stream : CU_STREAM_LEGACY) : std::nullopt;
  if (!queue || !queue->context->can_scan || queue->capture) return kCouldNotLook;

  WorkSite site = site_here(session, queue->context->device);
  site.op = intern_range(name ? name : "");
  if (site.op.empty()) site.op = "nanwatch_check";
  Check check(session, *queue, site);
  check.work().kind = Work::Kind::inspection;
  check.work().inputs.push_back({.view = view, .shape = shape, .is_distrusted = true});
  check.start();
  check.finish();
  wait_for_stream(session, *queue);

  const std::lock_guard lock(session.mutex);
  const std::vector<Input>& inputs = check.work().inputs;
  if (inputs.empty() || !inputs.front().version->stats) return kCouldNotLook;
  const Stats& stats = *inputs.front().version->stats;
  const uint64_t count = stats.num_nan + stats.num_inf();
  return static_cast<long long>(count);
}

}  // namespace
}  // namespace nanwatch

using nanwatch::Session;
using nanwatch::with_session;

#pragma GCC visibility push(default)
extern "C" {

// Each copy of NVTX in the process calls this in the library that NVTX_INJECTION64_PATH names.
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  return nanwatch::attach_to_nvtx(export_table);
}

int nanwatch_v1_active() {
  int is_active = 0;
  with_session(Session::get(), [&](Session&) { is_active = 1; });
  return is_active;
}

void nanwatch_v1_step() {
  with_session(Session::get(), [](Session& session) { session.end_step(); });
}

void nanwatch_v1_pause() {
  with_session(Session::get(), [](Session& session) { session.pause(); });
}

void nanwatch_v1_resume() {
  with_session(Session::get(), [](Session& session) { session.resume(); });
}

long long nanwatch_v1_check(const void* pointer, int dtype, int rank, const int64_t* sizes,
                            const int64_t* strides, void* stream, const char* name) {
  using namespace nanwatch;
  if (dtype < 0 || dtype >= std::ssize(kDTypes) || rank < 0 || (rank > 0 && (!sizes || !strides)))
    return kCouldNotLook;
  const std::span<const int64_t> all_sizes(sizes, rank);
  const std::span<const int64_t> all_strides(strides, rank);
  const std::optional<View> view =
      View::strided(reinterpret_cast<uintptr_t>(pointer), static_cast<DType>(dtype), all_sizes, all_strides);
  long long count = kCouldNotLook;
  with_session(Session::get(), [&](Session& session) {
    if (view)
      count = check_buffer(session, *view, Shape::of(all_sizes, all_strides), static_cast<CUstream>(stream),
                           name);
  });
  return count;
}

}  // extern "C"
#pragma GCC visibility pop
