#include "config/operator_names.h"

#include "config/values.h"

namespace nanwatch {
namespace {

struct Alias {
  std::string_view typed;
  std::string_view pytorch;
};

// Paddle's names, old and new, and PyTorch's public names where the operator or node is called otherwise.
// `elementwise_` and `reduce_` in front, and `_v2` behind, need no entry.
constexpr Alias kAliases[] = {
    {"subtract", "sub"},
    {"multiply", "mul"},
    {"divide", "div"},
    {"true_divide", "div"},
    {"floordiv", "floor_divide"},
    {"mod", "remainder"},
    {"elementwise_max", "maximum"},
    {"elementwise_min", "minimum"},
    {"scale", "mul"},
    {"matmul", "mm,bmm,mv,dot"},
    {"linear", "addmm"},
    {"conv1d", "convolution"},
    {"conv2d", "convolution"},
    {"conv3d", "convolution"},
    {"depthwise_conv2d", "conv_depthwise2d"},
    {"conv2d_transpose", "conv_transpose2d"},
    {"conv3d_transpose", "conv_transpose3d"},
    {"pool2d", "max_pool2d,max_pool2d_with_indices,avg_pool2d,adaptive_avg_pool2d,adaptive_max_pool2d"},
    {"batch_norm", "native_batch_norm,cudnn_batch_norm,native_batch_norm_legit"},
    {"layer_norm", "native_layer_norm"},
    {"group_norm", "native_group_norm"},
    {"dropout", "native_dropout"},
    {"softmax", "safe_softmax"},
    {"softmax_with_cross_entropy", "cross_entropy_loss,log_softmax,nll_loss"},
    {"cross_entropy_with_softmax", "cross_entropy_loss,log_softmax,nll_loss"},
    {"cross_entropy", "cross_entropy_loss"},
    {"bce_loss", "binary_cross_entropy"},
    {"sigmoid_cross_entropy_with_logits", "binary_cross_entropy_with_logits"},
    {"kldiv_loss", "kl_div"},
    {"lookup_table", "embedding"},
    {"flash_attn", "scaled_dot_product_attention,scaled_dot_product_flash_attention"},
    {"p_norm", "norm,linalg_vector_norm"},
    {"norm", "linalg_vector_norm"},
    {"clip", "clamp,clamp_min,clamp_max"},
    {"swish", "silu"},
    {"cast", "to_copy"},
    {"assign", "copy,clone"},
    {"concat", "cat"},
    {"fill_constant", "full,fill"},
    {"gaussian", "normal,randn"},
    {"gaussian_random", "normal,randn"},
    {"uniform_random", "uniform,rand"},
    {"sgd", "fused_sgd"},
    {"adam", "fused_adam"},
    {"adamw", "fused_adamw"},
    {"check_finite_and_unscale", "amp_foreach_non_finite_check_and_unscale"},
};

// Longest first, since one may start with another.
constexpr std::string_view kNamespaces[] = {"torch.ops.aten.",
                                            "torch.nn.functional.",
                                            "torch.tensor.",
                                            "torch.",
                                            "paddle.nn.functional.",
                                            "paddle.",
                                            "nn.functional.",
                                            "f.",
                                            "aten::",
                                            "aten."};

std::string stem_of(std::string_view name) {
  std::string stem(name);
  std::erase(stem, '_');
  return stem;
}

std::string_view without_node_number(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

// `name` is in lower case and has no namespace.
OperatorKey key_of(std::string_view name) {
  name = name.substr(0, name.find('.'));  // the overload, as in add.Tensor
  const std::string stem = stem_of(name);
  std::string_view rest = stem;
  remove_prefix(rest, "foreach");
  if (without_node_number(rest).ends_with("backward")) rest = without_node_number(rest);
  const bool gradient = remove_suffix(rest, "backward") || remove_suffix(rest, "backwarddata");
  return {std::string(rest), gradient};
}

void add_with_aliases(const std::string& stem, bool gradient, std::vector<OperatorKey>& keys) {
  keys.push_back({stem, gradient});
  for (const Alias& alias : kAliases) {
    if (stem_of(alias.typed) != stem) continue;
    for (const std::string& name : parse_list(alias.pytorch)) keys.push_back({stem_of(name), gradient});
  }
}

}  // namespace

std::optional<OperatorKey> operator_key(std::string_view name) {
  remove_prefix(name, "autograd::engine::evaluate_function: ");
  if (!remove_prefix(name, "aten::") && !without_node_number(name).ends_with("Backward")) return std::nullopt;
  return key_of(lower_case(name));
}

std::vector<OperatorKey> operators_meant_by(std::string_view typed) {
  const std::string lowered = lower_case(typed);
  std::string_view name = lowered;
  // A name pasted from a report is PyTorch's own: aten::linear must not match every aten::addmm.
  if (remove_prefix(name, "aten::")) return {key_of(name)};
  for (std::string_view prefix : kNamespaces) {
    if (remove_prefix(name, prefix)) break;
  }

  const bool paddle_gradient = remove_suffix(name, "_grad");
  remove_suffix(name, "_v2");
  const OperatorKey key = key_of(name);
  const bool gradient = paddle_gradient || key.gradient;
  std::vector<OperatorKey> keys;
  add_with_aliases(key.stem, gradient, keys);
  if (keys.size() == 1 && (remove_prefix(name, "elementwise_") || remove_prefix(name, "reduce_"))) {
    add_with_aliases(key_of(name).stem, gradient, keys);
  }
  return keys;
}

}  // namespace nanwatch
