#include "adapters/arithmetic.h"

namespace nanwatch {
namespace {

using Family = Traits::Family;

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
  if (is_one_of(name, {"softmax", "log_softmax", "masked_softmax"})) return Family::softmax;
  return Family::other;
}

int divisor_of(std::string_view name, Family family) {
  if (name == "reciprocal" || family == Family::inverse_root) return 0;
  if (name == "addcdiv") return 2;
  return family == Family::divide ? 1 : -1;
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
                              "lerp", "tan", "clamp", "maximum", "minimum"});
    case Family::softmax:
      return false;
    default:
      return true;
  }
}

}  // namespace

Arithmetic arithmetic_of(std::string_view name) {
  const Family family = family_of(name);
  const int addends = addends_of(name);
  return {
      .traits = {.family = family, .is_pointwise = is_pointwise(name, family), .has_addends = addends > 0},
      .divisor = divisor_of(name, family),
      .addends = addends};
}

}  // namespace nanwatch
