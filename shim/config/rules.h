// The rules by which a non-finite value does harm, and what --rule makes of each.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace nanwatch {

enum class Rule : uint8_t {
  loss,
  state,
  host,
  decision,
  divisor,
  scale,
  check,
  cast,
  comparison,
  served,
  checkpoint
};

// In the same order, as options and the event log spell them.
inline constexpr std::array<std::string_view, 11> kRuleNames{"loss",       "state",  "host",      "decision",
                                                             "divisor",    "scale",  "check",     "cast",
                                                             "comparison", "served", "checkpoint"};

// The mildest comes first.
enum class Verdict : uint8_t { ignore, warn, stop };

// By rule. Nothing where the rule's own judgement stands.
using RuleVerdicts = std::array<std::optional<Verdict>, kRuleNames.size()>;

// Empty for a number that is no enumerator.
constexpr std::string_view name_of(Rule rule) {
  return static_cast<size_t>(rule) < kRuleNames.size() ? kRuleNames[static_cast<size_t>(rule)] : "";
}

}  // namespace nanwatch
