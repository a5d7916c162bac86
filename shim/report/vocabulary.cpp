#include "report/vocabulary.h"

#include <fmt/format.h>

#include <cmath>

// Each table is a switch with no default, so a missing row is an error.
#pragma GCC diagnostic error "-Wswitch"

namespace nanwatch {
namespace {

// The phrases may hold {op}, the operator in which the value escaped, and {scaler}.
struct RuleWording {
  std::string_view name;
  std::string_view what_it_did;
  std::string_view how_it_escaped;
};

RuleWording wording_of(Rule rule, const LoggedEscape& escape) {
  switch (rule) {
    case Rule::loss:
      return {"loss", "reached the loss",
              escape.is_refused.value_or(false) ? "a NaN entered {op}, which asserts on one"
                                                : "in the tensor that backward starts from"};
    case Rule::state:
      if (escape.into_statistics.value_or(false))
        return {"state", "reached batch norm's running statistics", "written to running statistics by {op}"};
      return {"state", "reached the model's weights", "written to a parameter by {op}"};
    case Rule::host:
      return {"host", "reached the host", "copied to the host by {op}"};
    case Rule::decision:
      return {"decision", "decided a result", "a NaN entered {op}"};
    case Rule::divisor:
      return {"divisor", "was divided by, which leaves a finite but wrong result", "in the divisor of {op}"};
    case Rule::scale:
      return {"scale", "makes {scaler} skip steps even at a scale of 1",
              "{scaler} skipped the step, and no smaller scale can help"};
    case Rule::check:
      return {"check", "was found by a check in the program", "in the buffer checked as {op}"};
  }
  return {};
}

std::string phrase_for(const LoggedEscape& escape, std::string_view RuleWording::* phrase) {
  constexpr RuleWording kUnknownRule{{}, "escaped", "in {op}"};
  const RuleWording wording = escape.rule ? wording_of(*escape.rule, escape) : kUnknownRule;
  return fmt::format(fmt::runtime(wording.*phrase),
                     fmt::arg("op", escape.optimizer.empty() ? escape.op : escape.optimizer),
                     fmt::arg("scaler", escape.scaler));
}

// The phrase may hold {step}.
struct CauseWording {
  std::string_view name;
  std::string_view how_it_began;
};

CauseWording wording_of(Cause cause) {
  switch (cause) {
    case Cause::computed:
      return {"computed", "born in step {step}"};
    case Cause::unknown:
      return {"unknown", "of unknown origin"};
    case Cause::input:
      return {"input", "that arrived from the host in step {step}"};
    case Cause::peer:
      return {"peer", "that arrived from another rank in step {step}"};
    case Cause::uninitialised:
      return {"uninitialised", "that arrived in uninitialised memory"};
    case Cause::constant:
      return {"constant", "written as a constant in step {step}"};
  }
  return {};
}

}  // namespace

std::string_view name_of(Rule rule) {
  return wording_of(rule, {}).name;
}

std::string_view name_of(Cause cause) {
  return wording_of(cause).name;
}

std::string_view name_of(Phase phase) {
  switch (phase) {
    case Phase::forward:
      return "forward";
    case Phase::backward:
      return "backward";
    case Phase::optimizer:
      return "optimizer";
    case Phase::input:
      return "input";
  }
  return {};
}

std::string how_it_began(const BirthEvent& birth) {
  const std::string_view phrase = birth.source && birth.cause != Cause::computed
                                      ? "that entered a gradient in step {step}"
                                      : wording_of(birth.cause.value_or(Cause::unknown)).how_it_began;
  return fmt::format(fmt::runtime(phrase), fmt::arg("step", birth.step));
}

std::string what_it_did(const LoggedEscape& escape) {
  return phrase_for(escape, &RuleWording::what_it_did);
}

std::string how_it_escaped(const LoggedEscape& escape) {
  return phrase_for(escape, &RuleWording::how_it_escaped);
}

std::string likely_cause(const Birth& birth) {
  const DTypeInfo& type = info(birth.output.view.dtype);
  switch (birth.reason) {
    case Reason::overflow:
    case Reason::loss_scaling:
      return fmt::format("{} overflow: it holds at most {:.5g}", type.short_name, type.largest);
    case Reason::exp_overflow:
      return fmt::format("{} overflow: exp of more than {:.3g} does not fit", type.short_name,
                         std::log(type.largest));
    case Reason::division_by_zero:
      return "division by zero";
    case Reason::zero_by_zero:
      return "0/0";
    case Reason::log_of_zero:
      return "log of zero";
    case Reason::log_of_negative:
      return "log of a negative number";
    case Reason::root_of_negative:
      return "square root of a negative number";
    case Reason::negative_base:
      return "a negative number raised to a fractional power";
    case Reason::outside_domain:
      return "an argument at or beyond the edge of the function's domain";
    case Reason::fully_masked:
      return "softmax over a row that is masked throughout";
    case Reason::too_few_elements:
      return "a mean of no elements, or another statistic of too few";
    case Reason::mask_arithmetic:
      return birth.kinds.nan ? "arithmetic on a mask's Inf, such as 0 * Inf or Inf - Inf"
                             : "a masked element was picked or summed";
    case Reason::unknown:
      break;
  }
  return {};
}

}  // namespace nanwatch
