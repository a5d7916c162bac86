#include "verdicts/excuses.h"

#include <algorithm>

#include "config/suppressions.h"
#include "config/values.h"
#include "stacks/source_lines.h"
#include "stacks/text.h"

namespace nanwatch {
namespace {

// The user's line, and those of the libraries that it called. Its callers do not count.
std::vector<Frame> lines_of(const Location& location) {
  const std::span<const Frame> inside = location.stack.inside_site();
  std::vector<Frame> lines(inside.begin(), inside.end());
  for (const std::optional<Frame>& line : {location.frame, location.forward_site}) {
    if (line) lines.push_back(*line);
  }
  return lines;
}

bool is_marked_ok(const Frame& frame) {
  std::string line = lower_case(source_line(frame));
  std::erase(line, ' ');
  const size_t mark = line.rfind("nanwatch:ok");
  return mark != std::string::npos && stacks::contains_any(line.substr(0, mark), {"#", "//", "/*"});
}

}  // namespace

void Excuse::add(std::span<const Rule> rules) {
  if (rules.empty()) rules_.set();
  for (const Rule rule : rules) rules_.set(static_cast<size_t>(rule));
}

Excuses::Excuses(const Config& config) {
  const auto add = [&](const Suppression& suppression, bool is_default) {
    entries_.push_back({suppression, NamePattern(suppression.pattern), is_default});
  };
  for (const std::string& pattern : config.skipped_ops) add({pattern}, false);
  for (const Suppression& suppression : config.suppressions) add(suppression, false);
  if (!config.uses_default_suppressions) return;
  for (const Suppression& suppression : default_suppressions()) add(suppression, true);
}

Excuse Excuses::excuse_for(const WorkSite& site, const Location& location) {
  const std::vector<Frame> lines = lines_of(location);
  const std::vector<std::string> names = names_of(site);
  Excuse excuse;
  for (Entry& entry : entries_) {
    const Suppression& suppression = entry.suppression;
    const auto is_its_line = [&](const Frame& frame) {
      return matches_line(suppression.pattern, frame.file, frame.line, frame.function);
    };
    const auto is_its_name = [&](const std::string& name) { return entry.name.matches(name); };
    const bool is_named =
        !names_a_line(suppression.pattern) &&
        (matches_module(suppression.pattern, location.module) || std::ranges::any_of(names, is_its_name));
    if (!is_named && std::ranges::none_of(lines, is_its_line)) continue;
    entry.has_matched = true;
    excuse.add(suppression.rules);
  }
  if (std::ranges::any_of(lines, is_marked_ok)) excuse.add({});
  return excuse;
}

bool Excuses::has_unmatched() const {
  return std::ranges::any_of(entries_,
                             [](const Entry& entry) { return !entry.is_default && !entry.has_matched; });
}

std::vector<std::string> Excuses::matched_skips() const {
  std::vector<std::string> patterns;
  for (const Entry& entry : entries_) {
    if (entry.has_matched && entry.suppression.origin.empty()) patterns.push_back(entry.suppression.pattern);
  }
  return patterns;
}

std::vector<std::string> Excuses::unmatched_in_files() const {
  std::vector<std::string> sentences;
  for (const auto& [suppression, name, is_default, has_matched] : entries_) {
    if (is_default || has_matched || suppression.origin.empty()) continue;
    sentences.push_back("'" + suppression.pattern + "' at " + suppression.origin +
                        " never matched a NaN or an Inf");
  }
  return sentences;
}

}  // namespace nanwatch
