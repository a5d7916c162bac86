#include "adapters/torch/growth.h"

#include "base/is_one_of.h"

namespace nanwatch::torch {
namespace {

using Kind = Growth::Kind;
using Reach = Growth::Reach;

constexpr double kLargestInteger = 0x1p64;
// The scale of a dropout, whose probability is a double below 1.
constexpr double kLargestDropoutScale = 0x1p53;

GrowthRule rule_of_indexing(std::string_view name, std::string_view overload) {
  if (is_one_of(name, {"index", "index_select", "gather", "take"}))
    return {Kind::keeps, Reach::reads_part, true};
  if (is_one_of(name, {"index_copy", "index_fill", "index_put", "_index_put_impl"}) ||
      (name == "scatter" && is_one_of(overload, {"src", "value"})))
    return {Kind::keeps, Reach::writes_part, true};
  if (is_one_of(name, {"index_add", "scatter_add"})) return {Kind::sum, Reach::writes_part, true, true};
  if (name == "embedding_dense_backward") return {Kind::sum, Reach::whole, true, true};
  return {};
}

}  // namespace

GrowthRule growth_rule_of(std::string_view name, std::string_view overload) {
  // The numbers in these lists are not read.
  if (overload.find("ScalarList") != std::string_view::npos) return {};
  if (is_one_of(name, {"copy",
                       "fill",
                       "zero",
                       "cat",
                       "relu",
                       "clamp",
                       "clamp_min",
                       "clamp_max",
                       "hardtanh",
                       "neg",
                       "abs",
                       "maximum",
                       "minimum",
                       "where",
                       "masked_fill",
                       "threshold",
                       "threshold_backward",
                       "hardtanh_backward",
                       "flip",
                       "roll",
                       "tril",
                       "triu"}))
    return {Kind::keeps};
  if (is_one_of(name, {"add", "sub", "rsub", "leaky_relu", "leaky_relu_backward", "silu", "gelu", "tanh",
                       "sigmoid"}) ||
      (name == "lerp" && overload == "Scalar"))
    return {.kind = Kind::sum, .factor = 2};
  if (is_one_of(name, {"_softmax", "_log_softmax"})) return {.kind = Kind::sum, .factor = 64};
  if (name == "div" && is_one_of(overload, {"Tensor", "Scalar"}))
    return {.kind = Kind::sum, .divides_by_number = true};
  if (name == "native_dropout") return {.kind = Kind::sum, .factor = kLargestDropoutScale};
  if (is_one_of(name, {"mul", "native_dropout_backward"}) || (name == "addcmul" && overload != "Tensor"))
    return {Kind::product};
  if (is_one_of(name, {"gelu_backward", "silu_backward", "tanh_backward", "sigmoid_backward"}))
    return {.kind = Kind::squares, .factor = 4};
  if (name == "_softmax_backward_data") return {.kind = Kind::squares, .accumulates = true};
  if (is_one_of(name, {"native_layer_norm", "native_batch_norm", "cudnn_batch_norm", "_fused_rms_norm"}))
    return {Kind::normalises};
  return rule_of_indexing(name, overload);
}

Growth growth_of(const GrowthRule& rule, const Operands& operands) {
  Growth growth{rule.kind, rule.reach, operands.largest_number, rule.factor};
  if (operands.has_unread || (rule.divides_by_number && operands.divisor == 0)) growth.kind = Kind::unknown;
  if (operands.accumulates && growth.kind == Kind::keeps) growth.kind = Kind::sum;
  if (growth.kind == Kind::sum) growth.constant += 1;
  if (rule.accumulates || operands.accumulates) growth.factor *= 1 + operands.most_elements;
  // A number may be an addend, as in x + 2, or a factor, as alpha is.
  growth.factor *=
      std::max(1.0, rule.divides_by_number ? 1 / std::abs(operands.divisor) : operands.largest_number);
  if (operands.has_integers && !rule.takes_indices) {
    growth.constant += kLargestInteger;
    if (growth.kind != Kind::sum) growth.factor *= kLargestInteger;
  }
  return growth;
}

}  // namespace nanwatch::torch
