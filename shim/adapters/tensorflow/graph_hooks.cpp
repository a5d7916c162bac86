// Python builds a graph through TensorFlow's C API, while the user's line is on the stack.

#include "adapters/tensorflow/forward_operators.h"
#include "adapters/tensorflow/graphs.h"
#include "adapters/tensorflow/operators.h"
#include "adapters/tensorflow/tape.h"
#include "process/start.h"
#include "stacks/module_paths.h"
#include "stacks/python_frame.h"

namespace nanwatch::tensorflow {
namespace {

// From TF_NewOperation to TF_FinishOperation.
struct OpenDescription {
  const void* description;
  const TF_Graph* graph;
};
constinit thread_local OpenDescription open_description{};

// A graph may be built before CUDA starts.
Engine* recording_engine() {
  Engine* const engine = start_engine();
  return engine && abi().problem.empty() ? engine : nullptr;
}

// The length-delimited fields with that number in a protocol buffer, as far as it has only such fields.
std::vector<std::string_view> fields_in(std::string_view message, uint64_t number) {
  const auto varint = [&] {
    uint64_t value = 0;
    for (int shift = 0; !message.empty() && shift < 64; shift += 7) {
      const auto byte = static_cast<uint8_t>(message.front());
      message.remove_prefix(1);
      value |= uint64_t{byte & 0x7Fu} << shift;
      if (byte < 0x80) break;
    }
    return value;
  };
  constexpr uint64_t kLengthDelimited = 2;
  std::vector<std::string_view> fields;
  for (uint64_t tag = varint(); tag % 8 == kLengthDelimited; tag = varint()) {
    const uint64_t length = varint();
    const std::string_view field = message.substr(0, length);
    message.remove_prefix(field.size());
    if (tag / 8 == number) fields.push_back(field);
  }
  return fields;
}

// In the order of InlinedName::function.
std::vector<std::string> functions_called_by(TF_Operation* operation, std::string_view type) {
  // Field numbers of AttrValue, AttrValue.ListValue and NameAttrList.
  constexpr uint64_t kList = 1, kFunction = 10, kFunctionInList = 9, kName = 1;
  if (type.starts_with("__")) return {std::string(type)};
  std::vector<std::string> names;
  for (const char* attribute : {"f", "then_branch", "else_branch", "cond", "body", "branches"}) {
    TF_Buffer* const buffer = abi().TF_NewBuffer();
    abi().TF_OperationGetAttrValueProto(operation, attribute, buffer, scratch_status());
    const std::string_view value(buffer->data, buffer->length);
    std::vector<std::string_view> functions = fields_in(value, kFunction);
    for (const std::string_view list : fields_in(value, kList)) functions = fields_in(list, kFunctionInList);
    for (const std::string_view function : functions) {
      for (const std::string_view name : fields_in(function, kName)) names.emplace_back(name);
    }
    abi().TF_DeleteBuffer(buffer);
  }
  return names;
}

const void* python_graph_being_built() {
  const auto frame = stacks::PythonFrame::innermost();
  return frame && frame->function().is("_create_c_op") ? reinterpret_cast<void*>(frame->first_argument())
                                                       : nullptr;
}

void record_node(const TF_Graph* key, TF_Operation* operation) {
  const std::string_view name = abi().TF_OperationName(operation);
  const std::string_view type = abi().TF_OperationOpType(operation);
  const void* const python_graph = python_graph_being_built();
  // Functions have new names without end.
  Node node{.type = type.starts_with("__") ? "PartitionedCall" : intern(type), .caller = current_caller()};
  if (facts_of(type).kind == OperatorFacts::Kind::calls)
    node.functions = functions_called_by(operation, type);

  if (const size_t slash = name.rfind('/'); node.caller.is_in_layer && slash != std::string_view::npos)
    node.caller.layer = intern_module_path(name.substr(0, slash));

  std::vector<std::pair<std::string_view, int>> inputs;
  ForwardOperator forward{.type = type, .output = symbolic_tensor(python_graph, name, 0)};
  for (int index = 0; index < abi().TF_OperationNumInputs(operation); ++index) {
    const TF_Output source = abi().TF_OperationInput({operation, index});
    const std::string_view producer = source.operation ? abi().TF_OperationName(source.operation) : "";
    inputs.emplace_back(producer, source.index);
    if (index < std::ssize(forward.inputs))
      forward.inputs[index] = symbolic_tensor(python_graph, producer, source.index);
  }
  remember_forward(forward, {line_of(node.caller), node.caller.layer});

  const auto all = graphs().lock();
  Graph& graph = all->graph_for(key, python_graph);
  for (const auto& [producer, index] : inputs) node.inputs.push_back({graph.find(producer), index});
  all->add_node(graph, name, std::move(node));
}

void record_function(const TF_Graph* key, const char* name, std::span<const TF_Output> inputs,
                     std::span<const TF_Output> outputs) {
  std::vector<std::string> arguments;
  std::vector<std::pair<std::string, int>> results;
  for (const TF_Output& input : inputs) arguments.emplace_back(abi().TF_OperationName(input.operation));
  for (const TF_Output& output : outputs)
    results.emplace_back(abi().TF_OperationName(output.operation), output.index);
  graphs().lock()->add_function(key, name, arguments, results);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void* TF_NewOperation(TF_Graph* graph, const char* type, const char* name) {
  void* const description = NANWATCH_TF_REAL(TF_NewOperation, "TF_NewOperation")(graph, type, name);
  open_description = {description, graph};
  return description;
}

TF_Operation* TF_FinishOperation(void* description, TF_Status* status) {
  TF_Operation* const operation =
      NANWATCH_TF_REAL(TF_FinishOperation, "TF_FinishOperation")(description, status);
  const OpenDescription open = std::exchange(open_description, {});
  if (operation && open.description == description)
    with_engine(recording_engine(), [&](Engine&) { record_node(open.graph, operation); });
  return operation;
}

void* TF_GraphToFunctionWithControlOutputs(const TF_Graph* graph, const char* name,
                                           unsigned char appends_hash, int operation_count,
                                           const void* operations, int input_count, const TF_Output* inputs,
                                           int output_count, const TF_Output* outputs,
                                           const void* output_names, int control_count, const void* controls,
                                           const void* control_names, const void* options,
                                           const char* description, TF_Status* status) {
  void* const function =
      NANWATCH_TF_REAL(TF_GraphToFunctionWithControlOutputs, "TF_GraphToFunctionWithControlOutputs")(
          graph, name, appends_hash, operation_count, operations, input_count, inputs, output_count, outputs,
          output_names, control_count, controls, control_names, options, description, status);
  with_engine(function ? recording_engine() : nullptr, [&](Engine&) {
    record_function(graph, name, std::span(inputs, input_count), std::span(outputs, output_count));
  });
  return function;
}

void TF_DeleteGraph(TF_Graph* graph) {
  with_running_engine([&](Engine&) { graphs().lock()->forget_graph(graph); });
  NANWATCH_TF_REAL(TF_DeleteGraph, "TF_DeleteGraph")(graph);
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace nanwatch::tensorflow
