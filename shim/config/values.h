// Reads values as people type them: in any case, with stray spaces and quotes, or as Python literals.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/config.h"

namespace nanwatch {

std::string lower_case(std::string_view text);
// Returns whether the prefix was there.
bool remove_prefix(std::string_view& text, std::string_view prefix);
// Returns whether the suffix was there.
bool remove_suffix(std::string_view& text, std::string_view suffix);
// Without the spaces and quotes around it.
std::string_view unquote(std::string_view text);

std::optional<bool> parse_switch(std::string_view text);
std::optional<uint64_t> parse_count(std::string_view text);
// `a,b` or `['a', 'b']`. A comma inside brackets belongs to its name.
std::vector<std::string> parse_list(std::string_view text);
std::optional<StepWindow> parse_steps(std::string_view text);
std::optional<DebugMode> parse_mode(std::string_view text);
std::optional<StopOn> parse_stop_on(std::string_view text);
std::optional<OnOom> parse_on_oom(std::string_view text);
std::optional<CuptiUse> parse_cupti(std::string_view text);
std::optional<Rule> parse_rule(std::string_view text);
// `host=warn,cast=ignore`. Of two for one rule, the later counts.
std::optional<RuleVerdicts> parse_rule_verdicts(std::string_view text);

}  // namespace nanwatch
