#include "adapters/torch/operators.h"

#include <algorithm>
#include <initializer_list>

namespace nanwatch::torch {
namespace {

using Family = Traits::Family;

constexpr std::string_view kUnscale = "_amp_foreach_non_finite_check_and_unscale";

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

bool strip_prefix(std::string_view& name, std::string_view prefix) {
  if (!name.starts_with(prefix)) return false;
  name.remove_prefix(prefix.size());
  return true;
}

Family family_of(std::string_view name) {
  if (name == "mul") return Family::multiply;
  if (is_one_of(name, {"div", "true_divide", "floor_divide", "reciprocal", "addcdiv", "remainder", "fmod"})) {
    return Family::divide;
  }
  if (is_one_of(name, {"pow", "float_power"})) return Family::power;
  if (is_one_of(name, {"exp", "exp2", "expm1", "cosh", "sinh"})) return Family::exponential;
  if (is_one_of(name, {"log", "log2", "log10", "xlogy"})) return Family::logarithm;
  if (name == "sqrt") return Family::root;
  if (name == "rsqrt") return Family::inverse_root;
  if (is_one_of(name, {"acos", "asin", "acosh", "atanh", "erfinv", "logit", "log1p", "lgamma", "digamma"})) {
    return Family::bounded_domain;
  }
  if (is_one_of(name, {"_softmax", "_log_softmax", "_masked_softmax"})) return Family::softmax;
  return Family::other;
}

int divisor_of(std::string_view name, Family family) {
  if (name == "reciprocal" || family == Family::inverse_root) return 0;
  if (name == "addcdiv") return 2;
  return family == Family::divide ? 1 : -1;
}

int addends_of(std::string_view name) {
  if (name == "add") return 2;
  return is_one_of(name, {"sub", "addmm", "_addmm_activation", "addmv", "addr", "addbmm", "baddbmm",
                          "addcmul", "addcdiv"});
}

bool is_pointwise(std::string_view name, Family family) {
  switch (family) {
    case Family::other:
      return is_one_of(name, {"add", "sub", "rsub", "neg", "abs", "copy", "where", "masked_fill", "addcmul",
                              "lerp", kUnscale, "tan", "clamp", "maximum", "minimum"});
    case Family::softmax:
      return false;
    default:
      return true;
  }
}

bool checks_indices(std::string_view name) {
  return name.starts_with("index") || name.starts_with("scatter") ||
         is_one_of(name, {"_index_put_impl", "gather", "take", "put", "_embedding_bag",
                          "_embedding_bag_forward_only", "nll_loss_forward", "nll_loss2d_forward"});
}

}  // namespace

OperatorFacts facts_of(std::string_view name, std::string_view overload) {
  OperatorFacts facts;
  Traits& traits = facts.traits;
  facts.only_allocates = name == "inductor::resize_storage_bytes_";
  if (!strip_prefix(name, "aten::")) return facts;
  traits.is_fully_described = true;
  if (name.ends_with('_')) name.remove_suffix(1);
  const bool is_fused_optimizer =
      is_one_of(name, {"_fused_adam", "_fused_adamw", "_fused_sgd", "_fused_adagrad"});
  facts.has_lanes =
      strip_prefix(name, "_foreach_") || is_fused_optimizer || name.starts_with("_amp_foreach_");

  traits.family = family_of(name);
  // A number raised to a tensor's power grows as exp does.
  if (traits.family == Family::power && overload.starts_with("Scalar") && !facts.has_lanes) {
    traits.family = Family::exponential;
  }
  if (name == kUnscale) traits.scaler_part = Traits::ScalerPart::checks_gradients;
  if (name == "_amp_update_scale") traits.scaler_part = Traits::ScalerPart::updates_scale;
  if (traits.scaler_part != Traits::ScalerPart::none) traits.scaler = "GradScaler";
  facts.divisor = divisor_of(name, traits.family);
  facts.addends = addends_of(name);
  traits.has_addends = facts.addends > 0;
  traits.is_pointwise = is_pointwise(name, traits.family);
  facts.ignores_first =
      name.ends_with("_like") || name.starts_with("new_") ||
      is_one_of(name, {"copy", "fill", "zero", "uniform", "random", "exponential", "cauchy", "log_normal",
                       "geometric", "resize"}) ||
      (is_one_of(name, {"normal", "bernoulli"}) && is_one_of(overload, {"", "float", "Tensor"}));
  facts.decides = is_one_of(name, {"argmax", "argmin", "topk", "sort", "argsort", "multinomial"}) ||
                  (is_one_of(name, {"max", "min"}) && overload.starts_with("dim"));
  traits.refuses_nan = name == "binary_cross_entropy";
  facts.may_assert = traits.refuses_nan || checks_indices(name) ||
                     is_one_of(name, {"multinomial", "_assert_async", "poisson"});
  facts.is_atomic = name == "logsumexp";
  facts.returns_scratch = name == "_ctc_loss" || (name.find("attention") != std::string_view::npos &&
                                                  name.find("backward") == std::string_view::npos &&
                                                  name != "_native_multi_head_attention");
  facts.updates_statistics =
      name.find("batch_norm") != std::string_view::npos && name.find("backward") == std::string_view::npos &&
      name.find("no_training") == std::string_view::npos && name.find("no_update") == std::string_view::npos;
  facts.is_statistic = is_one_of(name, {"mean", "std", "var", "std_mean", "var_mean", "median"}) ||
                       name.find("_loss") != std::string_view::npos;
  facts.is_copy = name == "copy";
  facts.is_item = name == "_local_scalar_dense";
  facts.only_allocates = name.starts_with("empty") || name.starts_with("new_empty") ||
                         is_one_of(name, {"resize", "resize_as", "_resize_output"});
  return facts;
}

}  // namespace nanwatch::torch
