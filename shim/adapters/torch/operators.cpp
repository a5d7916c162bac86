#include "adapters/torch/operators.h"

#include "adapters/arithmetic.h"

namespace nanwatch::torch {
namespace {

using Family = Traits::Family;

constexpr std::string_view kUnscale = "_amp_foreach_non_finite_check_and_unscale";

bool strip_prefix(std::string_view& name, std::string_view prefix) {
  if (!name.starts_with(prefix)) return false;
  name.remove_prefix(prefix.size());
  return true;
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
  if (name.ends_with('_')) name.remove_suffix(1);
  const bool is_fused_optimizer =
      is_one_of(name, {"_fused_adam", "_fused_adamw", "_fused_sgd", "_fused_adagrad"});
  facts.has_lanes =
      strip_prefix(name, "_foreach_") || is_fused_optimizer || name.starts_with("_amp_foreach_");

  // softmax only calls _softmax, and the like.
  const bool is_kernel_itself =
      is_one_of(name, {"_softmax", "_log_softmax", "_masked_softmax", "_addmm_activation"});
  const Arithmetic arithmetic = arithmetic_of(is_kernel_itself ? name.substr(1) : name);
  traits = arithmetic.traits;
  traits.is_fully_described = true;
  traits.is_pointwise |= name == kUnscale;
  facts.growth = growth_rule_of(name, overload);
  facts.divisor = arithmetic.divisor;
  facts.addends = arithmetic.addends;
  // A number raised to a tensor's power grows as exp does.
  if (traits.family == Family::power && overload.starts_with("Scalar") && !facts.has_lanes) {
    traits.family = Family::exponential;
  }
  if (is_one_of(name, {"nll_loss_forward", "nll_loss2d_forward"})) traits.family = Family::mean_over_targets;
  if (is_one_of(name, {"_ctc_loss", "_cudnn_ctc_loss"})) traits.family = Family::alignment;
  if (is_one_of(name, {"_linalg_slogdet", "logdet"})) traits.family = Family::determinant;
  if (name == "_weight_norm_interface") traits.family = Family::weight_norm;
  if (name == "_index_put_impl") traits.use = Traits::Use::selects;
  if (name.starts_with("quantize_per_")) traits.use = Traits::Use::casts_to_integer;
  if (name == kUnscale) traits.scaler_part = Traits::ScalerPart::checks_gradients;
  if (name == "_amp_update_scale") traits.scaler_part = Traits::ScalerPart::updates_scale;
  if (traits.scaler_part != Traits::ScalerPart::none) traits.scaler = "GradScaler";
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
  facts.is_equality = name == "eq" || name == "ne";
  facts.flattens_batch = is_one_of(name, {"linear", "matmul", "scaled_dot_product_attention"});
  facts.is_item = name == "_local_scalar_dense";
  facts.only_allocates = name.starts_with("empty") || name.starts_with("new_empty") ||
                         is_one_of(name, {"resize", "resize_as", "_resize_output"});
  return facts;
}

}  // namespace nanwatch::torch
