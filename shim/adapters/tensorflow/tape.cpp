// Python may end a thread in the calls that are forwarded here, so no destructor is pending across them.
#include "adapters/tensorflow/tape.h"

#include <unistd.h>

#include "adapters/tensorflow/forward_operators.h"
#include "adapters/tensorflow/graphs.h"
#include "adapters/tensorflow/training.h"
#include "adapters/tensorflow/watching.h"
#include "config/load.h"
#include "stacks/gil.h"
#include "stacks/python_frame.h"
#include "stacks/python_object.h"

#define NEW_TAPE "_Z17TFE_Py_TapeSetNewP7_objectS0_"
#define TAPE_GRADIENT "_Z19TFE_Py_TapeGradientP7_objectS0_S0_S0_S0_S0_P10TSL_Status"
#define REGISTER_GRADIENT_FUNCTION "_Z31TFE_Py_RegisterGradientFunctionP7_object"

namespace nanwatch::tensorflow {
namespace {

using stacks::Object;
using stacks::Owned;
using stacks::python;

struct RunningFormula {
  ForwardPlace forward;
  std::string_view name;
};
constinit thread_local RunningFormula running_formula;
constinit thread_local int running_tapes = 0;

// They lie beside the tape's functions, and are found as Python imports those.
bool (*is_eager_tensor)(Object) = nullptr;
TFE_TensorHandle* (*handle_of_eager_tensor)(Object) = nullptr;

TFE_TensorHandle* handle_in(const Owned& tensor) {
  const bool is_eager = tensor && is_eager_tensor && handle_of_eager_tensor && is_eager_tensor(tensor.get());
  return is_eager ? handle_of_eager_tensor(tensor.get()) : nullptr;
}

Owned item_of(Object sequence, ssize_t index) {
  return Owned(sequence ? python("PySequence_GetItem", sequence, index) : nullptr);
}

int index_of(const Owned& tensor) {
  return tensor["value_index"].integer();
}

TensorId id_of(const Owned& tensor) {
  if (const TFE_TensorHandle* handle = handle_in(tensor)) return reinterpret_cast<uintptr_t>(handle);
  const Owned node = tensor["op"];
  return node ? symbolic_tensor(node["graph"].get(), node["name"].text(), index_of(tensor)) : 0;
}

RunningFormula formula_for(const ForwardOperator& forward) {
  if (forward.type.empty() || forward.type.starts_with("__")) return {};
  return {place_of(forward), intern(std::string(forward.type) + "Grad")};
}

// From the arguments of backprop._gradient_function.
RunningFormula formula_on_tape(Object arguments) {
  const std::string type = item_of(arguments, 0).text();
  const Owned inputs = item_of(arguments, 3);
  const Owned outputs = item_of(arguments, 4);
  return formula_for({type,
                      {id_of(item_of(inputs.get(), 0)), id_of(item_of(inputs.get(), 1))},
                      id_of(item_of(outputs.get(), 0))});
}

// tf.gradients calls each gradient function from a lambda in _MaybeCompile, with the forward node first.
void find_symbolic_formula(void* formula) {
  std::array<std::optional<stacks::PythonFrame>, 2> inner;
  auto frame = stacks::PythonFrame::innermost();
  for (; frame && !frame->function().is("_MaybeCompile"); frame = frame->caller()) {
    if (frame->function().is("_GradientsHelper")) return;
    inner = {frame, inner[0]};
  }
  if (!frame || !inner[1]) return;
  const Owned node = stacks::borrowed(reinterpret_cast<Object>(inner[1]->first_argument()));
  const std::string type = node["type"].text();
  *static_cast<RunningFormula*>(formula) =
      formula_for({.type = type, .output = symbolic_tensor(node["graph"].get(), node["name"].text(), 0)});
}

Object run_gradient_function(Object function, Object arguments) {
  const RunningFormula outer = running_formula;
  with_engine(watching_engine(), [&](Engine&) { running_formula = formula_on_tape(arguments); });
  Object gradients = python("PyObject_CallObject", function, arguments);
  running_formula = outer;
  return gradients;
}

void note_losses(Engine& engine, Object targets) {
  const Caller caller = read_caller();
  for (ssize_t index = 0; const Owned target = item_of(targets, index); ++index) {
    if (const TFE_TensorHandle* handle = handle_in(target)) {
      observe_eager_loss(engine, tensor_in(handle), caller.stack);
    } else if (const Owned node = target["op"]) {
      const Owned graph = node["graph"];
      const std::string name = node["name"].text();
      const Loss loss{index_of(target), caller.stack};
      graphs().lock()->mark_loss(graph.get(), name, loss);
    }
  }
}

// A variable stands there as its handle, which is an eager tensor even while a graph is traced.
void note_weights(Object sources) {
  for (ssize_t index = 0; const Owned source = item_of(sources, index); ++index) {
    if (const Variable* variable = variable_in(tensor_in(handle_in(source)))) add_weight(variable);
  }
}

}  // namespace

Caller current_caller() {
  Caller caller = read_caller();
  if (caller.phase != Phase::backward) return caller;
  RunningFormula formula = caller.is_in_tf_gradients ? RunningFormula{} : running_formula;
  if (caller.is_in_tf_gradients) stacks::with_gil(find_symbolic_formula, &formula);
  caller.forward_stack = formula.forward.stack;
  caller.layer = formula.forward.layer;
  caller.formula = formula.name;
  return caller;
}

[[gnu::visibility("default")]] Object new_tape(Object is_persistent, Object watches_variables) asm(NEW_TAPE);
[[gnu::visibility("default")]] Object tape_gradient(Object tape, Object targets, Object sources, Object given,
                                                    Object raw_sources, Object unconnected,
                                                    TF_Status* status) asm(TAPE_GRADIENT);
[[gnu::visibility("default")]] Object register_gradient_function(Object function) asm(
    REGISTER_GRADIENT_FUNCTION);

Object new_tape(Object is_persistent, Object watches_variables) {
  with_engine(watching_engine(), end_step_if_updated);
  return NANWATCH_TF_REAL(new_tape, NEW_TAPE)(is_persistent, watches_variables);
}

Object tape_gradient(Object tape, Object targets, Object sources, Object given, Object raw_sources,
                     Object unconnected, TF_Status* status) {
  with_engine(watching_engine(), [&](Engine& engine) {
    // A recomputed block runs a tape of its own inside the backward pass, and that starts from no loss.
    if (running_tapes == 0) note_losses(engine, targets);
    note_weights(sources);
  });
  const RunningFormula outer = std::exchange(running_formula, {});
  ++running_tapes;
  Object gradients = NANWATCH_TF_REAL(tape_gradient, TAPE_GRADIENT)(tape, targets, sources, given,
                                                                    raw_sources, unconnected, status);
  --running_tapes;
  running_formula = outer;
  return gradients;
}

// TensorFlow registers the one Python function through which a tape calls every gradient, as it is imported.
Object register_gradient_function(Object function) {
  constexpr int kTupleOfArguments = 1;
  static constinit stacks::Method method{"gradient_function", run_gradient_function, kTupleOfArguments};
  const auto real = NANWATCH_TF_REAL(register_gradient_function, REGISTER_GRADIENT_FUNCTION);
  if (!load_config(environ).config.enable) return real(function);
  const auto find = [&]<class Function>(Function*& found, const char* symbol) {
    found = reinterpret_cast<Function*>(find_local(reinterpret_cast<void*>(real), symbol));
  };
  find(is_eager_tensor, "_Z22EagerTensor_CheckExactPK7_object");
  find(handle_of_eager_tensor, "_Z18EagerTensor_HandlePK7_object");
  const Owned wrapper = stacks::function_for(method, function);
  return real(wrapper ? wrapper.get() : function);
}

}  // namespace nanwatch::tensorflow
