#include "adapters/library_call.h"

#include <algorithm>

#include "engine/failed_calls.h"
#include "engine/sites.h"
#include "engine/thread_activity.h"
#include "memory/host_scan.h"

namespace nanwatch {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local WorkScope* running_scope = nullptr;

class LibraryCallAdapter final : public Adapter {
 public:
  bool is_in_operator() override { return running_scope != nullptr; }
  WorkScope& scope_of_operator(Engine&, const StreamRef&) override { return *running_scope; }
};

// For its lifetime, what this thread enqueues is part of the scope.
class RunningIn {
 public:
  explicit RunningIn(WorkScope& scope) { set(&scope); }
  ~RunningIn() { set(nullptr); }
  RunningIn(const RunningIn&) = delete;
  RunningIn& operator=(const RunningIn&) = delete;

 private:
  static void set(WorkScope* scope) {
    running_scope = scope;
    ThreadActivity::current().is_in_library_call = scope != nullptr;
  }
};

// The library has yet to refuse absurd sizes, with which a view's span would wrap around.
bool could_exist(const LibraryTensor& tensor) {
  constexpr double kMostElements = 0x1p48;
  double count = 1;
  double reach = 0;
  for (size_t axis = 0; axis < tensor.sizes.size(); ++axis) {
    if (tensor.sizes[axis] <= 0) return true;
    count *= static_cast<double>(tensor.sizes[axis]);
    reach += static_cast<double>(tensor.sizes[axis] - 1) * static_cast<double>(tensor.strides[axis]);
  }
  return count < kMostElements && reach < kMostElements;
}

std::optional<View> view_of(const LibraryTensor& tensor) {
  if (!could_exist(tensor)) return std::nullopt;
  return View::strided(reinterpret_cast<uintptr_t>(tensor.data), *tensor.dtype, tensor.sizes, tensor.strides);
}

}  // namespace

bool needs_describing(const Call& call) {
  Engine& engine = call.engine();
  return engine.has_driver() && !engine.sites().running_operator() &&
         std::ranges::none_of(engine.adapters(), &Adapter::is_in_trial_run);
}

std::optional<WorkScope> begin_library_work(const Call& call, CUstream handle) {
  Engine& engine = call.engine();
  const StreamRef stream = engine.streams().find(call.stream(handle));
  if (!stream.can_scan() || !(engine.is_checking() || stream.is_capturing())) return std::nullopt;
  WorkSite site = engine.sites().here(stream.device());
  // cublasSgemm_v2 is cublasSgemm to the user, unless a compiled program tells what it stands for.
  if (site.program == 0 || site.op.empty()) site.op = intern(call.name().substr(0, call.name().find('_')));
  return engine.begin(stream, site);
}

Input* add_input(WorkScope& scope, const LibraryTensor& tensor, std::string_view name) {
  if (!tensor.holds_floats()) return nullptr;
  const std::optional<View> view = view_of(tensor);
  scope.work().inputs_unknown |= !view;
  if (!view || view->numel() == 0) return nullptr;
  return &scope.work().inputs.emplace_back(Input{*view, Shape::of(tensor.sizes, tensor.strides), name});
}

Output* add_output(WorkScope& scope, const LibraryTensor& tensor, Output::State state) {
  if (!tensor.holds_floats()) return nullptr;
  const std::optional<View> view = view_of(tensor);
  if (!view) scope.note_gap(kWritesUnscannableLayout);
  if (!view || view->numel() == 0) return nullptr;
  return &scope.work().outputs.emplace_back(
      Output{*view, Shape::of(tensor.sizes, tensor.strides), kNoLane, state});
}

Output* add_partial_output(WorkScope& scope, const LibraryTensor& tensor) {
  Output* const output = add_output(scope, tensor);
  if (!output) return nullptr;
  output->by_comparison = true;
  if (output->view.is_dense()) return output;
  scope.work().outputs.pop_back();
  scope.note_gap("its output has gaps and may be written only in part");
  return nullptr;
}

void add_untyped_output(WorkScope& scope, uint64_t address, uint64_t bytes) {
  const Range range{address, address + bytes};
  if (address && !range.empty()) scope.note_untyped_write(range, Cause::unknown);
}

Factor read_factor(Work& work, const void* number, std::optional<DType> dtype) {
  if (!number || !dtype) return {};
  const Stats stats = scan_on_host(View::dense(reinterpret_cast<uintptr_t>(number), *dtype, 1));
  Factor factor{.is_known = true};
  if (!stats.finite()) {
    // Whatever gave it to the host is the real origin.
    work.inputs_unknown = work.has_non_finite_factor = true;
    return factor;
  }
  if (*dtype < DType::c128 || stats.num_zero > 0) factor.value = stats.max;
  work.largest_constant = std::max({work.largest_constant, stats.max, -stats.min});
  // A mask is held to its sign only in pointwise work.
  work.traits.is_pointwise &= stats.min >= 0;
  return factor;
}

void forward_library_call(Call& call, std::span<WorkScope> scopes) {
  for (WorkScope& scope : scopes) scope.start();
  // Nothing tells which kernel is whose, so the first scope counts them all.
  WorkScope& first = scopes.front();
  const RunningIn running(first);
  if (!call.forward()) {
    first.work().site.kernel = {};
    if (first.work().launches > 0) first.abandon("the call did not complete");
    return;
  }
  for (WorkScope& scope : scopes.subspan(1)) scope.work().site.kernel = first.work().site.kernel;
  for (WorkScope& scope : scopes) scope.end();
}

void report_library_failure(Call& call, Diagnosis diagnosis) {
  call.mark_reported();
  call.engine().failed_calls().report_library_failure(
      call.name(), {call.status(), call.status_name(), std::move(diagnosis)});
}

Adapter& library_call_adapter() {
  static constinit LibraryCallAdapter adapter;
  return adapter;
}

}  // namespace nanwatch
