#include "config/rules.h"

#include <algorithm>

#include "config/values.h"

namespace nanwatch {
namespace {

template <class Enum, size_t kCount>
std::optional<Enum> position_among(const std::array<std::string_view, kCount>& names, std::string_view text) {
  const auto found = std::ranges::find(names, lower_case(unquote(text)));
  return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

}  // namespace

std::string_view name_of(Rule rule) {
  return static_cast<size_t>(rule) < kRuleNames.size() ? kRuleNames[static_cast<size_t>(rule)] : "";
}

std::optional<Rule> parse_rule(std::string_view text) {
  return position_among<Rule>(kRuleNames, text);
}

std::optional<RuleVerdicts> parse_rule_verdicts(std::string_view text) {
  constexpr std::array<std::string_view, 3> kVerdictNames{"ignore", "warn", "stop"};
  RuleVerdicts verdicts;
  for (const std::string& item : parse_list(text)) {
    const size_t equals = item.find('=');
    if (equals == std::string::npos) return std::nullopt;
    const std::optional<Rule> rule = parse_rule(item.substr(0, equals));
    const auto verdict = position_among<Verdict>(kVerdictNames, item.substr(equals + 1));
    if (!rule || !verdict) return std::nullopt;
    verdicts[static_cast<size_t>(*rule)] = verdict;
  }
  return verdicts;
}

}  // namespace nanwatch
