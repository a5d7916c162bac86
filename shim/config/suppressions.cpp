#include "config/suppressions.h"

#include <fnmatch.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "config/values.h"

namespace nanwatch {
namespace {

constexpr char kDefaultSuppressions[] =
#include "default.supp.inc"
    ;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kBeforeRules = " for ";

// FILE, FILE:LINE, FILE:FIRST-LAST or FILE:FUNCTION
struct SourcePlace {
  explicit SourcePlace(std::string_view pattern) {
    const size_t colon = pattern.rfind(':');
    const bool has_part = colon != std::string_view::npos && colon > 0 && pattern[colon - 1] != ':';
    file = has_part ? pattern.substr(0, colon) : pattern;
    remove_prefix(file, "./");
    if (!has_part) return;
    part = unquote(pattern.substr(colon + 1));
    if (!part->empty() && part->back() != '-' &&
        part->find_first_not_of("0123456789-") == std::string_view::npos)
      lines = parse_steps(*part);
  }

  bool is_well_formed() const {
    return !part ||
           (lines ? lines->first > 0 : !part->empty() && !std::isdigit(static_cast<uint8_t>(part->front())));
  }

  std::string_view file;
  std::optional<std::string_view> part;
  std::optional<StepWindow> lines;
};

bool is_or_matches(std::string_view glob, std::string_view text) {
  return glob == text || fnmatch(std::string(glob).c_str(), std::string(text).c_str(), FNM_NOESCAPE) == 0;
}

// Optimizer.step#SGD.step is a name, so a comment starts only after a space.
std::string without_comment(std::string line) {
  std::ranges::replace(line, '\t', ' ');
  return std::string(unquote(line.substr(0, (" " + line).find(" #"))));
}

// Returns what is wrong with it, if anything.
std::string read_entry(std::string_view text, Suppression& entry) {
  // As a report offers it.
  if (!remove_prefix(text, "--skip=")) remove_prefix(text, "--skip ");
  const size_t end = text.rfind(kBeforeRules);
  entry.pattern = unquote(text.substr(0, end));
  if (entry.pattern.starts_with("--")) return "expected a place, a module or an operator, and not an option";
  if (!SourcePlace(entry.pattern).is_well_formed())
    return "expected a line from 1 on, a range of lines or a function after the colon";
  if (end == std::string_view::npos) return {};
  for (const std::string& name : parse_list(text.substr(end + kBeforeRules.size()))) {
    const std::optional<Rule> rule = parse_rule(name);
    if (!rule) return "there is no rule '" + name + "'";
    entry.rules.push_back(*rule);
  }
  return entry.rules.empty() ? "expected rules after 'for'" : "";
}

}  // namespace

bool names_a_line(std::string_view pattern) {
  const SourcePlace place(pattern);
  return place.lines || place.file.ends_with(".py");
}

bool matches_line(std::string_view pattern, std::string_view file, int line, std::string_view function) {
  const SourcePlace place(pattern);
  // A bare glob, such as conv*, is about names.
  if (!place.part && !names_a_line(pattern) && place.file.find('/') == std::string_view::npos) return false;
  const std::string ending = "/" + std::string(place.file);
  if (!file.ends_with(ending) && !is_or_matches(place.file, file) && !is_or_matches("*" + ending, file))
    return false;
  return place.lines ? place.lines->contains(line) : !place.part || is_or_matches(*place.part, function);
}

bool matches_module(const std::string& pattern, std::string_view path) {
  return !path.empty() && (is_or_matches(pattern, path) || is_or_matches(pattern + ".*", path));
}

SuppressionList parse_suppressions(std::string_view text, std::string_view name) {
  if (text.find('\0') != std::string_view::npos)
    return {.problems = {"the suppressions file " + std::string(name) + " is not UTF-8 text"}};
  remove_prefix(text, kByteOrderMark);
  SuppressionList list;
  std::string contents(text);
  if (text.find('\n') == std::string_view::npos) std::ranges::replace(contents, '\r', '\n');
  std::istringstream lines(contents);
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    Suppression entry{.origin = std::string(name) + ":" + std::to_string(++number)};
    line = without_comment(line);
    if (line.empty()) continue;
    if (const std::string problem = read_entry(line, entry); !problem.empty()) {
      list.problems.push_back(entry.origin + ": " + problem);
    } else {
      list.entries.push_back(std::move(entry));
    }
  }
  return list;
}

SuppressionList read_suppressions(const std::string& path) {
  const auto refusal = [&](std::string_view why) {
    return SuppressionList{
        .problems = {"cannot read the suppressions file " + path + ": " + std::string(why)}};
  };
  // Every process of a job reads it, several times over.
  if (std::error_code error; !std::filesystem::is_regular_file(path, error))
    return refusal(error ? error.message() : "it is not a regular file");
  std::ifstream file(path);
  if (!file) return refusal(std::strerror(errno));
  return parse_suppressions(std::string(std::istreambuf_iterator<char>(file), {}), path);
}

std::vector<Suppression> default_suppressions() {
  return parse_suppressions(kDefaultSuppressions, "default.supp").entries;
}

}  // namespace nanwatch
