#include "config/values.h"

#include <algorithm>
#include <charconv>
#include <iterator>

namespace nanwatch {
namespace {

constexpr std::string_view kPadding = " \t\r\n'\"";

int depth_change(char c) {
  if (c == '<' || c == '(' || c == '[' || c == '{') return 1;
  if (c == '>' || c == ')' || c == ']' || c == '}') return -1;
  return 0;
}

// Takes off the brackets of a Python list, tuple or set, but not those of `(anonymous namespace)::f()`.
std::string_view unwrap(std::string_view text) {
  text = unquote(text);
  if (text.size() < 2) return text;
  const std::string ends = {text.front(), text.back()};
  if (ends != "[]" && ends != "()" && ends != "{}") return text;
  const std::string_view inside = text.substr(1, text.size() - 2);
  int depth = 0;
  for (char c : inside) {
    depth += depth_change(c);
    if (depth < 0) return text;
  }
  return unquote(inside);
}

std::string keyword(std::string_view text) {
  return lower_case(unquote(text));
}

template <class Enum, size_t kCount>
std::optional<Enum> position_among(const std::array<std::string_view, kCount>& names, std::string_view text) {
  const auto found = std::ranges::find(names, lower_case(unquote(text)));
  return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';  // std::tolower would follow the program's locale
  }
  return result;
}

bool remove_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool remove_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

std::string_view unquote(std::string_view text) {
  const size_t first = text.find_first_not_of(kPadding);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kPadding) - first + 1);
}

std::optional<bool> parse_switch(std::string_view text) {
  const std::string word = keyword(text);
  if (word == "1" || word == "true" || word == "on" || word == "yes") return true;
  if (word == "0" || word == "false" || word == "off" || word == "no") return false;
  return std::nullopt;
}

std::optional<uint64_t> parse_count(std::string_view text) {
  text = unquote(text);
  uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return count;
}

std::vector<std::string> parse_list(std::string_view text) {
  if (keyword(text) == "none") return {};
  text = unwrap(text);
  std::vector<std::string> items;
  size_t start = 0;
  int depth = 0;
  for (size_t i = 0; i <= text.size(); ++i) {
    if (i < text.size() && (text[i] != ',' || depth > 0)) {
      depth = std::max(0, depth + depth_change(text[i]));
      continue;
    }
    const std::string_view item = unquote(text.substr(start, i - start));
    if (!item.empty()) items.emplace_back(item);
    start = i + 1;
  }
  return items;
}

std::optional<StepWindow> parse_steps(std::string_view text) {
  text = unwrap(text);
  const std::string word = keyword(text);
  if (word.empty() || word == "all" || word == "none") return StepWindow{};

  const size_t separator = text.find_first_of(",-");
  const auto first = parse_count(text.substr(0, separator));
  if (!first) return std::nullopt;
  if (separator == std::string_view::npos) return StepWindow{*first, *first};

  const std::string_view rest = unquote(text.substr(separator + 1));
  if (rest.empty()) return StepWindow{.first = *first};
  const auto last = parse_count(rest);
  if (!last || *last < *first) return std::nullopt;
  return StepWindow{*first, *last};
}

std::optional<DebugMode> parse_mode(std::string_view text) {
  // In the order of DebugMode, which is also Paddle's numbering.
  constexpr std::string_view kNames[] = {"check_nan_inf_and_abort", "check_nan_inf", "check_all_for_overflow",
                                         "check_all"};
  std::string word = keyword(text);
  std::ranges::replace(word, '-', '_');
  std::string_view name = word;
  remove_prefix(name, "paddle.amp.debugging.");
  remove_prefix(name, "debugmode.");
  for (size_t i = 0; i < std::size(kNames); ++i) {
    if (name == kNames[i] || parse_count(name) == i) return static_cast<DebugMode>(i);
  }
  return std::nullopt;
}

std::optional<StopOn> parse_stop_on(std::string_view text) {
  const std::string word = keyword(text);
  if (word == "escape") return StopOn::escape;
  if (word == "birth") return StopOn::birth;
  if (word == "any") return StopOn::any;
  return std::nullopt;
}

std::optional<OnOom> parse_on_oom(std::string_view text) {
  if (keyword(text) == "report") return OnOom::report;
  if (keyword(text) == "stop") return OnOom::stop;
  return std::nullopt;
}

std::optional<CuptiUse> parse_cupti(std::string_view text) {
  if (keyword(text) == "auto") return CuptiUse::automatic;
  const auto on = parse_switch(text);
  if (!on) return std::nullopt;
  return *on ? CuptiUse::on : CuptiUse::off;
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
