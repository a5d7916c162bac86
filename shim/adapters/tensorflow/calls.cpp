#include "adapters/tensorflow/calls.h"

#include <list>

#include "adapters/tensorflow/forward_operators.h"
#include "adapters/tensorflow/table.h"
#include "adapters/tensorflow/tape.h"
#include "adapters/tensorflow/training.h"
#include "adapters/tensorflow/watching.h"
#include "engine/sites.h"

namespace nanwatch::tensorflow {
namespace {

// On the heap, and with a name of its own: Python may end a thread in the middle of a call.
struct OpenCall {
  std::string name;
  EagerCall call;
  ForwardOperator forward;
  OpenCall* outer = nullptr;
};

constinit thread_local OpenCall* innermost_call = nullptr;

Guarded<std::list<OpenCall>>& open_calls() {
  return table<std::list<OpenCall>>();
}

OpenCall* begin_call(Engine& engine, const TFE_Op* op) {
  const char* const name = abi().TFE_OpGetName(op, scratch_status());
  std::list<OpenCall> alone(1);
  OpenCall& open = alone.front();
  open.name = name ? name : "";
  open.call = {open.name, current_caller()};
  open.forward.type = open.name;
  const int inputs = std::min(2, abi().TFE_OpGetFlatInputCount(op, scratch_status()));
  for (int index = 0; index < inputs; ++index)
    open.forward.inputs[index] =
        reinterpret_cast<uintptr_t>(abi().TFE_OpGetFlatInput(op, index, scratch_status()));

  // What a function's kernels call in Python, as tf.py_function does, is still part of the step.
  if (open.call.caller.phase != Phase::optimizer && was_updated_by_optimizer() &&
      open_calls().lock()->empty())
    end_step_if_updated(engine);
  open.outer = std::exchange(innermost_call, &open);
  const auto calls = open_calls().lock();
  calls->splice(calls->end(), alone);
  return &open;
}

void end_call(Engine& engine, OpenCall& open, const TFE_TensorHandle* result) {
  open.forward.output = reinterpret_cast<uintptr_t>(result);
  remember_forward(open.forward, {line_of(open.call.caller)});
  const bool may_end_step = open.call.is_of_a_function() && open.call.caller.phase != Phase::optimizer;
  open_calls().lock()->remove_if([&](const OpenCall& each) { return &each == &open; });
  if (may_end_step) end_step_if_updated(engine);
}

// From a GPU it is the copy that is seen.
void observe_host_read(Engine& engine, const RawTensor* tensor) {
  const std::optional<TensorView> floats = floats_in(tensor);
  if (!floats || !is_in_host_memory(engine, floats->view.address)) return;
  WorkSite site = engine.sites().blank(kHostDevice);
  site.op = "Tensor.numpy";
  site.stack = read_caller().stack;
  observe(engine, StreamRef::cpu(), Work::Kind::download, site, tensor);
}

}  // namespace

const EagerCall* own_call() {
  return innermost_call ? &innermost_call->call : nullptr;
}

std::optional<Caller> caller_waiting_for(std::string_view name) {
  if (innermost_call) return innermost_call->call.caller;
  std::optional<Caller> caller;
  const auto calls = open_calls().lock();
  for (const OpenCall& open : *calls) {
    if (open.name != name) continue;
    if (caller && caller->stack != open.call.caller.stack) return std::nullopt;
    caller = open.call.caller;
  }
  return caller;
}

#pragma GCC visibility push(default)
extern "C" {

void TFE_Execute(TFE_Op* op, TFE_TensorHandle** results, int* result_count, TF_Status* status) {
  OpenCall* open = nullptr;
  with_engine(watching_engine(), [&](Engine& engine) { open = begin_call(engine, op); });
  NANWATCH_TF_REAL(TFE_Execute, "TFE_Execute")(op, results, result_count, status);
  if (!open) return;
  innermost_call = open->outer;
  with_running_engine([&](Engine& engine) {
    end_call(engine, *open, abi().TF_GetCode(status) == 0 && *result_count > 0 ? results[0] : nullptr);
  });
}

TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* handle, TF_Status* status) {
  TF_Tensor* const resolved =
      NANWATCH_TF_REAL(TFE_TensorHandleResolve, "TFE_TensorHandleResolve")(handle, status);
  with_engine(resolved ? watching_engine() : nullptr, [&](Engine& engine) {
    if (engine.config().devices.cpu) observe_host_read(engine, tensor_in(handle));
  });
  return resolved;
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace nanwatch::tensorflow
