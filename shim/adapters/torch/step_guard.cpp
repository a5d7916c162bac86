#include "adapters/torch/step_guard.h"

#include <unistd.h>

#include "adapters/python_patches.h"
#include "adapters/torch/abi.h"
#include "base/of_this_thread.h"
#include "config/load.h"
#include "engine/results.h"
#include "engine/sites.h"
#include "engine/waits.h"
#include "process/running.h"
#include "report/records.h"

namespace nanwatch::torch {
namespace {

using stacks::Object;
using stacks::python;

constexpr char kStepGuardScript[] =
#include "step_guard.py.inc"
    ;

struct Update {
  TensorImpl* gradient = nullptr;
  TensorImpl* parameter = nullptr;
};

void judge_updates(Engine& engine, int device, std::span<const Update> updates) {
  const bool is_on_cpu = device < 0;
  const Devices devices = engine.config().devices;
  if (!Abi::is_calibrated() || !engine.is_checking() || !(is_on_cpu ? devices.cpu : devices.gpu)) return;
  const Abi& abi = Abi::get();
  const std::optional<CUstream> handle = is_on_cpu ? std::nullopt : abi.current_stream(device);
  if (!is_on_cpu && !handle) return;
  const StreamRef stream = is_on_cpu ? StreamRef::cpu() : engine.streams().find(*handle);
  if (!stream.can_scan() || engine.has_open_captures()) return;

  const WorkSite site = engine.sites().here(stream.device());
  for (const auto [gradient, parameter] : updates) {
    const Tensor seen = abi.inspect(gradient);
    if (seen.kind != (is_on_cpu ? Tensor::Kind::host_floats : Tensor::Kind::floats)) continue;
    engine.observe(stream, {.kind = Work::Kind::gradient,
                            .site = site,
                            .inputs = {{seen.view, seen.shape}},
                            .allows_batching = true,
                            .parameter_address = abi.inspect(parameter).view.address});
  }
  if (!is_on_cpu) engine.waits().wait_for(stream, "the wait that --raise adds");
}

Object judge_gradients(Object /*self*/, Object arguments) {
  auto* const parse = stacks::global_function<int(Object, const char*, ...)>("PyArg_ParseTuple");
  int device = 0;
  Object pairs = nullptr;
  if (!parse(arguments, "iO", &device, &pairs)) return nullptr;
  // Python may end this thread as it takes the GIL back, and no destructor may be pending then.
  auto& updates = of_this_thread<std::vector<Update>>();
  updates.resize(std::max<ssize_t>(python<ssize_t>("PyList_Size", pairs), 0));
  for (ssize_t at = 0; at < std::ssize(updates); ++at) {
    if (!parse(python("PyList_GetItem", pairs, at), "KK", &updates[at].gradient, &updates[at].parameter))
      return nullptr;
  }
  // The program's other threads run on while this one waits.
  Object const thread = python("PyEval_SaveThread");
  with_running_engine([&](Engine& engine) { judge_updates(engine, device, updates); });
  python<void>("PyEval_RestoreThread", thread);
  return python("Py_BuildValue", "");
}

Object count_stops(Object /*self*/, Object /*argument*/) {
  uint64_t count = 0;
  with_running_engine([&](Engine& engine) { count = engine.results().records().count_stops(); });
  return python("PyLong_FromUnsignedLongLong", count);
}

constinit stacks::Method guard_functions[] = {{"judge_gradients", judge_gradients, stacks::kTupleOfArguments},
                                              {"count_stops", count_stops, stacks::kNoArguments}};
constinit PythonPatches step_guard{"PyTorch", "torch", kStepGuardScript, guard_functions,
                                   PythonPatches::kOnAnyDevice};

}  // namespace

void guard_optimizer_steps() noexcept {
  const Config config = load_config(environ).config;
  if (config.raise && config.mode == DebugMode::check_and_abort) step_guard.install_if_due();
}

}  // namespace nanwatch::torch
