#include "adapters/paddle/operators.h"

namespace nanwatch::paddle {
namespace {

constexpr std::string_view kGradient = "_grad";

// One operator can have several kernels, which differ in a suffix.
std::string_view stem_of(std::string_view kernel) {
  for (const std::string_view suffix :
       {"_dense_param_sparse_grad", "_sparse_param_sparse_grad", "_with_xshape", "_infer", "_raw", "_sr"}) {
    if (kernel.ends_with(suffix)) return kernel.substr(0, kernel.size() - suffix.size());
  }
  return kernel;
}

bool starts_with_one_of(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

std::string_view usual_name_of(std::string_view name) {
  constexpr std::pair<std::string_view, std::string_view> kUsualNames[] = {
      {"multiply", "mul"}, {"scale", "mul"},           {"divide", "div"},  {"div_scale", "div"},
      {"subtract", "sub"}, {"elementwise_pow", "pow"}, {"square", "pow"},  {"clip", "clamp"},
      {"assign", "copy"},  {"cast", "copy"},           {"grad_add", "add"}};
  const auto* const found =
      std::ranges::find(kUsualNames, name, [](const auto& entry) { return entry.first; });
  return found == std::end(kUsualNames) ? name : found->second;
}

// A gradient is one kernel, so only its name tells that it divides, and by which input.
int divisor_of_gradient(std::string_view name) {
  if (name == "divide_grad") return 1;
  return is_one_of(name, {"log_grad", "log2_grad", "log10_grad", "sqrt_grad", "elementwise_pow_grad"}) ? 0
                                                                                                       : -1;
}

Arithmetic arithmetic_of_kernel(std::string_view name) {
  Arithmetic arithmetic = arithmetic_of(usual_name_of(name));
  if (const int divisor = divisor_of_gradient(name); divisor >= 0)
    arithmetic = {.traits = {.family = Traits::Family::divide}, .divisor = divisor};
  Traits& traits = arithmetic.traits;
  traits.is_fully_described = true;
  traits.refuses_nan = name == "bce_loss";
  if (name == "check_finite_and_unscale") {
    traits.scaler_part = Traits::ScalerPart::checks_gradients;
    traits.scaler = "GradScaler";
  }
  return arithmetic;
}

int first_scratch_output_of(std::string_view name) {
  if (is_one_of(name, {"batch_norm", "sync_batch_norm", "fused_batch_norm_act", "fused_bn_add_activation"}))
    return 5;
  const bool gives_one_result =
      is_one_of(name, {"nll_loss", "rrelu", "warpctc", "warprnnt", "hsigmoid_loss", "rnn", "cudnn_lstm",
                       "memory_efficient_attention", "fused_dot_product_attention"}) ||
      (starts_with_one_of(name, {"flash_attn", "flashmask_attention"}) && !name.ends_with("_grad"));
  return gives_one_result ? 1 : INT32_MAX;
}

bool only_copies_or_communicates(std::string_view name) {
  return starts_with_one_of(name, {"memcpy", "array_", "create_array", "shadow_", "share_", "c_all",
                                   "c_sync_", "c_reduce", "p_send", "p_recv", "save"}) ||
         is_one_of(name, {"data", "feed", "feed_dense_tensor", "fetch_v2", "assign_array", "coalesce_tensor",
                          "all_reduce", "all_gather", "all_to_all", "broadcast", "c_broadcast", "reduce",
                          "reduce_scatter", "mp_allreduce_sum", "barrier"});
}

bool is_optimizer(std::string_view name) {
  return is_one_of(name, {"sgd",  "momentum", "merged_momentum", "lars_momentum", "adam",    "adamw",
                          "lamb", "adamax",   "merged_adam",     "fused_adam",    "adagrad", "adadelta",
                          "asgd", "rmsprop",  "decayed_adagrad", "nadam",         "radam",   "rprop",
                          "ftrl", "dpsgd"});
}

}  // namespace

OperatorFacts facts_of(std::string_view kernel) {
  const std::string_view name = stem_of(kernel);
  OperatorFacts facts{arithmetic_of_kernel(name)};
  if (name == "flash_attn") facts.attention_mask = 4;
  if (name == "memory_efficient_attention") facts.attention_mask = 3;
  if (name == "fused_softmax_mask") facts.attention_mask = 1;
  facts.first_scratch_output = first_scratch_output_of(name);
  facts.is_left_to_others = only_copies_or_communicates(name);
  facts.only_allocates = is_one_of(name, {"empty", "empty_like"});
  facts.only_views = is_one_of(
      name, {"slice", "strided_slice", "transpose", "squeeze", "unsqueeze", "unbind", "split",
             "split_with_num", "diagonal", "as_strided", "tensor_unfold", "expand", "index_select_strided"});
  facts.may_share_input =
      facts.only_views || is_one_of(name, {"reshape", "flatten", "view_shape", "view_dtype"});
  const bool fills = name.starts_with("full") || is_one_of(name, {"fill", "assign_value"});
  facts.writes_constants = fills || name == "set_value";
  facts.ignores_first =
      (fills && name != "full_with_tensor") ||
      is_one_of(name, {"uniform_inplace", "gaussian_inplace", "exponential", "shape", "shape64", "numel"});
  facts.has_lanes = name.starts_with("merged_") ||
                    is_one_of(name, {"fused_adam", "check_finite_and_unscale", "update_loss_scaling"});
  facts.decides = is_one_of(name, {"argmax", "argmin", "topk", "argsort", "multinomial", "top_p_sampling"});
  facts.reaches_host = name == "fetch";
  facts.updates_parameter = is_optimizer(name);
  facts.updates_statistics = facts.first_scratch_output == 5;
  facts.is_gradient = name.ends_with(kGradient);
  facts.forward_name = facts.is_gradient ? name.substr(0, name.size() - kGradient.size()) : name;
  facts.is_differentiated_by_result =
      is_one_of(name, {"exp", "expm1", "sqrt", "rsqrt", "reciprocal", "sigmoid", "tanh", "relu", "relu6",
                       "softmax", "log_softmax", "gumbel_softmax", "inverse", "cholesky"});
  return facts;
}

}  // namespace nanwatch::paddle
