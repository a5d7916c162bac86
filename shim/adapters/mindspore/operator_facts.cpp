#include "adapters/mindspore/operator_facts.h"

#include <unordered_map>

#include "adapters/mindspore/lasting.h"
#include "config/values.h"

namespace nanwatch::mindspore {
namespace {

using Writes = OperatorFacts::Writes;

struct KnownFacts {
  std::unordered_map<std::string_view, OperatorFacts> by_name;
};

// Where the usual name is not MindSpore's in lower case.
constexpr std::pair<std::string_view, std::string_view> kUsualNames[] = {{"RealDiv", "div"},
                                                                         {"Divs", "div"},
                                                                         {"FloorDiv", "floor_divide"},
                                                                         {"Mod", "fmod"},
                                                                         {"FloorMod", "remainder"},
                                                                         {"Inv", "reciprocal"},
                                                                         {"Muls", "mul"},
                                                                         {"Square", "mul"},
                                                                         {"LogSoftmax", "log_softmax"},
                                                                         {"BiasAdd", "add"},
                                                                         {"AssignAdd", "add"},
                                                                         {"AssignSub", "sub"},
                                                                         {"Assign", "copy"},
                                                                         {"Cast", "copy"},
                                                                         {"Identity", "copy"},
                                                                         {"Select", "where"},
                                                                         {"SqrtGrad", "reciprocal"},
                                                                         {"ACosGrad", "acos"},
                                                                         {"AsinGrad", "asin"},
                                                                         {"AcoshGrad", "acosh"},
                                                                         {"MaskedFill", "masked_fill"}};

constexpr std::pair<std::string_view, int> kGradientPositions[] = {
    {"Adam", 9}, {"AdamWeightDecay", 8}, {"ApplyMomentum", 3}, {"SGD", 1}, {"ApplyGradientDescent", 2}};

bool starts_with_one_of(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

// Later releases have several forms of an operator, such as InplaceAddExt.
std::string_view stem_of(std::string_view name) {
  remove_prefix(name, "Inplace");
  for (const std::string_view suffix : {"Ext", "Scalar", "Tensor", "V2"}) remove_suffix(name, suffix);
  return name;
}

std::string usual_name(std::string_view stem) {
  const auto* const known =
      std::ranges::find(kUsualNames, stem, &std::pair<std::string_view, std::string_view>::first);
  return known == std::end(kUsualNames) ? lower_case(stem) : std::string(known->second);
}

bool is_optimizers(std::string_view name) {
  if (name == "AdamNoUpdateParam" || name == "ApplyRotaryPosEmb") return false;
  return name == "SGD" || name == "Lamb" ||
         starts_with_one_of(
             name, {"Adam", "Apply", "SparseApply", "CombineMomentum", "CombineScale", "CombineWeight",
                    "FusedAda", "FusedCastAdam", "FusedSparse", "FusedScaleApply", "FusedWeight"});
}

bool writes_target(std::string_view name) {
  if (is_one_of(name, {"Assign", "AssignAdd", "AssignSub", "IndexAdd"})) return true;
  if (!remove_prefix(name, "Scatter")) return false;
  remove_prefix(name, "Nd");
  return is_one_of(name, {"Add", "Sub", "Mul", "Div", "Max", "Min", "Update"});
}

void describe_effects(OperatorFacts& facts) {
  const std::string_view name = facts.name;
  if (is_optimizers(name)) {
    facts.writes = Writes::weights;
    facts.sure_outputs = 0;
    const auto* const known =
        std::ranges::find(kGradientPositions, name, &std::pair<std::string_view, int>::first);
    if (known != std::end(kGradientPositions)) facts.gradient = known->second;
  } else if (writes_target(name)) {
    facts.writes = Writes::target;
  } else if (name.starts_with("BatchNormGrad")) {
    facts.end_of_read = 5;  // then comes the scratch space of the forward operator
  } else if (name == "BatchNorm" || name.starts_with("BatchNormWith")) {
    facts.writes = Writes::statistics;
    facts.sure_outputs = 1;
  } else if (name == "LSTM") {
    facts.sure_outputs = 3;
  }
}

OperatorFacts work_out_facts(std::string_view name) {
  const std::string_view stem = stem_of(name);
  OperatorFacts facts{name, arithmetic_of(usual_name(stem))};
  describe_effects(facts);
  if (name == "Assign" || (name.starts_with("Inplace") && is_one_of(stem, {"Copy", "Fill", "Zero"})))
    facts.first_read = 1;
  if (is_one_of(stem, {"OnesLike", "ZerosLike"})) facts.end_of_read = 0;
  if (name == "GetNext") facts.kind = Work::Kind::upload;
  if (is_one_of(name, {"AllReduce", "AllGather", "ReduceScatter", "Broadcast", "Receive", "AllToAllv"}))
    facts.kind = Work::Kind::receive;
  facts.fills =
      is_one_of(stem, {"Fill", "Fills", "FullLike", "NewFull", "MaskedFill", "ScalarTo", "ConstantPadND"});
  facts.decides = is_one_of(lower_case(stem), {"argmax", "argmin", "argmaxwithvalue", "argminwithvalue",
                                               "maxdim", "mindim", "topk", "sort", "multinomial"});
  facts.checks_overflow = is_one_of(name, {"FloatStatus", "AllFinite"});
  return facts;
}

}  // namespace

const OperatorFacts& facts_of(std::string_view name) {
  {
    const auto known = lasting<KnownFacts>().lock();
    if (const auto found = known->by_name.find(name); found != known->by_name.end()) return found->second;
  }
  const OperatorFacts facts = work_out_facts(intern(name));
  return lasting<KnownFacts>().lock()->by_name.try_emplace(facts.name, facts).first->second;
}

}  // namespace nanwatch::mindspore
