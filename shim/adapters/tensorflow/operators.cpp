#include "adapters/tensorflow/operators.h"

#include <cctype>
#include <string>

namespace nanwatch::tensorflow {
namespace {

using Family = Traits::Family;
using Kind = OperatorFacts::Kind;
using Variables = OperatorFacts::Variables;

// Where the usual name is not simply TensorFlow's in lower case.
constexpr std::pair<std::string_view, std::string_view> kUsualNames[] = {
    {"AddV2", "add"},
    {"AddN", "add"},
    {"BiasAdd", "add"},
    {"RealDiv", "div"},
    {"Xdivy", "div"},
    {"FloorDiv", "floor_divide"},
    {"FloorMod", "remainder"},
    {"TruncateMod", "fmod"},
    {"Inv", "reciprocal"},
    {"SqrtGrad", "reciprocal"},
    {"MulNoNan", "mul"},
    {"LogSoftmax", "log_softmax"},
    {"Select", "where"},
    {"SelectV2", "where"},
    {"ClipByValue", "clamp"},
    {"Cast", "copy"},
    {"Snapshot", "copy"},
    {"ConcatV2", "concat"},
    {"Pack", "stack"},
    {"GatherV2", "gather"},
    {"StridedSlice", "slice"},
    {"DeepCopy", "copy"},
    {"Ndtri", "erfinv"},
    {"SoftmaxCrossEntropyWithLogits", "softmax"},
    {"AssignAddVariableOp", "add"},
    {"SparseSoftmaxCrossEntropyWithLogits", "softmax"},
    {"AssignSubVariableOp", "sub"}};

Arithmetic arithmetic_of_type(std::string_view type) {
  const auto* const known = std::ranges::find(kUsualNames, type, [](const auto& pair) { return pair.first; });
  std::string name(known == std::end(kUsualNames) ? type : known->second);
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  Arithmetic arithmetic = arithmetic_of(name);
  if (type == "AddN") arithmetic.addends = INT32_MAX;
  arithmetic.traits.is_pointwise |= is_one_of(
      type, {"Square", "SquaredDifference", "DivNoNan",    "Relu",     "Relu6",     "LeakyRelu",     "Elu",
             "Selu",   "Softplus",          "Sigmoid",     "Tanh",     "Erf",       "Sin",           "Cos",
             "Sign",   "ReluGrad",          "SigmoidGrad", "TanhGrad", "RsqrtGrad", "ReciprocalGrad"});
  arithmetic.traits.is_fully_described = true;
  return arithmetic;
}

Kind kind_of(std::string_view type) {
  // A function's own name serves as a type, and starts with two underscores.
  if (type.starts_with("__") || type.starts_with("_Xla") || type.starts_with("XlaLaunch") ||
      type.ends_with("PartitionedCall") || type.ends_with("PyFunc") ||
      is_one_of(type, {"If", "StatelessIf", "While", "StatelessWhile", "Case", "StatelessCase", "For",
                       "RemoteCall", "SymbolicGradient", "PyFuncStateless", "BatchFunction"}))
    return Kind::calls;
  if (type.starts_with("Iterator") || type.starts_with("MultiDeviceIterator") ||
      type.starts_with("Collective") || type.starts_with("Nccl") || type.starts_with("_Nccl") ||
      type.find("Dataset") != std::string_view::npos ||
      is_one_of(type, {"_Arg", "_DeviceArg", "_Retval", "_DeviceRetval", "_Send", "_Recv", "_HostSend",
                       "_HostRecv", "Switch", "_SwitchN", "RefSwitch", "Merge", "RefMerge", "Enter", "Exit",
                       "NextIteration", "LoopCond", "NoOp", "MakeIterator"}))
    return Kind::routes;
  if (type.starts_with("Optional") || is_one_of(type, {"Identity",
                                                       "IdentityN",
                                                       "Const",
                                                       "_EagerConst",
                                                       "Reshape",
                                                       "ExpandDims",
                                                       "Squeeze",
                                                       "StopGradient",
                                                       "PreventGradient",
                                                       "EnsureShape",
                                                       "Bitcast",
                                                       "Shape",
                                                       "ShapeN",
                                                       "Size",
                                                       "Rank",
                                                       "ReadVariableOp",
                                                       "_ReadVariablesOp",
                                                       "AssignVariableOp",
                                                       "VarHandleOp",
                                                       "TensorListGetItem",
                                                       "TensorListSetItem",
                                                       "TensorListPushBack",
                                                       "TensorListPopBack"}))
    return Kind::aliases;
  return Kind::computes;
}

Variables variables_of(std::string_view type, bool is_optimizer) {
  if (type == "AssignVariableOp") return Variables::replaced;
  if (is_optimizer || type.starts_with("ResourceScatter") ||
      is_one_of(type, {"AssignAddVariableOp", "AssignSubVariableOp", "ResourceStridedSliceAssign"}))
    return Variables::updated;
  return is_one_of(type, {"ReadVariableOp", "_ReadVariablesOp", "ResourceGather", "ResourceGatherNd"})
             ? Variables::read
             : Variables::none;
}

uint8_t results_of(std::string_view type) {
  if (type.starts_with("FusedBatchNormGrad") || type == "_FusedBatchNormGradEx") return 3;
  // Its statistics are left unwritten in inference. In training they are checked as they reach a variable.
  if (type.find("FusedBatchNorm") != std::string_view::npos) return 1;
  if (type.starts_with("CudnnRNNBackprop") || type.starts_with("CudnnRNNParams")) return UINT8_MAX;
  // Only an LSTM writes the third.
  return is_one_of(type, {"CudnnRNN", "CudnnRNNV2", "CudnnRNNV3"}) ? 2 : UINT8_MAX;
}

}  // namespace

std::string_view type_before_onednn(std::string_view type) {
  for (const std::string_view prefix : {"_MklNative", "_MklEager", "_Mkl"}) {
    if (type.starts_with(prefix)) return type.substr(prefix.size());
  }
  return type;
}

OperatorFacts facts_of(std::string_view type) {
  OperatorFacts facts{.kind = kind_of(type), .arithmetic = arithmetic_of_type(type)};
  facts.is_optimizer = type.starts_with("ResourceApply") || type.starts_with("ResourceSparseApply");
  facts.variables = variables_of(type, facts.is_optimizer);
  facts.decides =
      is_one_of(type, {"ArgMax", "ArgMin", "TopK", "TopKV2", "Multinomial", "StatelessMultinomial"});
  facts.moves_elements = facts.kind == Kind::computes &&
                         (type.starts_with("TensorList") || is_one_of(type, {"AddN", "ZerosLike"})) &&
                         !is_one_of(type, {"TensorListLength", "TensorListElementShape", "TensorListResize"});
  facts.only_allocates = is_one_of(type, {"Empty", "_ParallelConcatStart"});
  facts.may_be_batched =
      facts.variables == Variables::none && !facts.moves_elements &&
      (facts.arithmetic.traits.is_pointwise || is_one_of(type, {"MatMul", "BatchMatMulV2"}));
  facts.results = results_of(type);
  return facts;
}

Cause cause_of_folded(std::string_view type) {
  const Family family = arithmetic_of_type(type).traits.family;
  if (family != Family::other && family != Family::multiply) return Cause::computed;
  // These may make a NaN, and may as well pass on a mask or what an earlier node computed.
  const bool may_compute = family == Family::multiply || type.find("MatMul") != std::string_view::npos ||
                           is_one_of(type, {"Add", "AddV2", "AddN", "Sub", "Sum", "Mean", "Prod", "Square"});
  return may_compute ? Cause::unknown : Cause::constant;
}

}  // namespace nanwatch::tensorflow
