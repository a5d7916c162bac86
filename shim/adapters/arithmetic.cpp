#include "adapters/arithmetic.h"

namespace nanwatch {
namespace {

using Family = Traits::Family;
using Use = Traits::Use;

Family family_of(std::string_view name) {
  if (name == "mul") return Family::multiply;
  if (is_one_of(name, {"div", "true_divide", "floor_divide", "reciprocal", "addcdiv"})) return Family::divide;
  if (is_one_of(name, {"remainder", "fmod"})) return Family::remainder;
  if (is_one_of(name, {"prod", "cumprod", "ldexp", "matrix_power"})) return Family::product;
  if (is_one_of(name, {"std", "var", "std_mean", "var_mean"})) return Family::spread;
  if (is_one_of(name, {"pow", "float_power"})) return Family::power;
  if (is_one_of(name, {"exp", "exp2", "expm1", "cosh", "sinh"})) return Family::exponential;
  if (is_one_of(name, {"log", "log2", "log10", "xlogy"})) return Family::logarithm;
  if (name == "sqrt") return Family::root;
  if (name == "rsqrt") return Family::inverse_root;
  if (is_one_of(name, {"acos", "asin", "acosh", "atanh", "erfinv", "logit", "log1p", "lgamma", "digamma"})) {
    return Family::bounded_domain;
  }
  if (is_one_of(name, {"softmax", "log_softmax", "masked_softmax"})) return Family::softmax;
  return Family::other;
}

int divisor_of(std::string_view name, Family family) {
  if (name == "reciprocal" || family == Family::inverse_root) return 0;
  if (name == "addcdiv") return 2;
  return family == Family::divide || family == Family::remainder ? 1 : -1;
}

int addends_of(std::string_view name) {
  if (name == "add") return 2;
  return is_one_of(
      name, {"sub", "addmm", "addmm_activation", "addmv", "addr", "addbmm", "baddbmm", "addcmul", "addcdiv"});
}

bool is_pointwise(std::string_view name, Family family) {
  switch (family) {
    case Family::other:
      return is_one_of(name, {"add", "sub", "rsub", "neg", "abs", "copy", "where", "masked_fill", "addcmul",
                              "lerp", "tan", "clamp", "clamp_min", "maximum", "minimum"});
    case Family::softmax:
    case Family::product:
    case Family::spread:
      return false;
    default:
      return true;
  }
}

Use use_of(std::string_view name) {
  if (is_one_of(name, {"isnan", "isfinite", "isinf", "isclose", "allclose", "nan_to_num", "nansum", "nanmean",
                       "nanmedian", "nanquantile", "nanmax", "nanmin", "fmax", "fmin"}))
    return Use::tests;
  if (is_one_of(name, {"gt", "ge", "lt", "le", "greater", "greater_than", "greater_equal", "greaterequal",
                       "less", "less_than", "less_equal", "lessequal", "bucketize", "searchsorted", "histc"}))
    return Use::compares;
  if (is_one_of(name, {"where", "masked_fill", "index_put"})) return Use::selects;
  if (is_one_of(name, {"sort", "argsort", "msort"})) return Use::sorts;
  return is_one_of(name, {"copy",       "clone",  "cat",       "concat", "concatenate",   "stack",
                          "split",      "slice",  "transpose", "index",  "index_select",  "index_copy",
                          "index_fill", "gather", "scatter",   "take",   "masked_select", "masked_scatter",
                          "flip",       "roll",   "repeat",    "tile",   "pad",           "constant_pad_nd",
                          "tril",       "triu",   "topk"})
             ? Use::moves
             : Use::computes;
}

}  // namespace

Arithmetic arithmetic_of(std::string_view name) {
  const Family family = family_of(name);
  const int addends = addends_of(name);
  return {.traits = {.family = family,
                     .use = use_of(name),
                     .is_pointwise = is_pointwise(name, family),
                     .has_addends = addends > 0,
                     .passes_over_nan = name.starts_with("nan") && use_of(name) == Use::tests},
          .divisor = divisor_of(name, family),
          .addends = addends};
}

}  // namespace nanwatch
