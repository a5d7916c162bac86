#include "engine/selection.h"

#include <algorithm>

#include "config/suppressions.h"

namespace nanwatch {
namespace {

std::vector<std::string> marker_list(const std::string& marker) {
  if (marker.empty()) return {};
  return {marker};
}

}  // namespace

// Lines are matched only once something is born, and so cost a healthy run nothing.
Selection::Selection(const Config& config)
    : is_empty_(config.checked_ops.empty() && config.step_marker.empty() &&
                std::ranges::all_of(config.skipped_ops, names_a_line)),
      lists_(NameList(config.checked_ops), NameList(config.skipped_ops),
             NameList(marker_list(config.step_marker))) {}

Selection::Match Selection::match(const WorkSite& site) {
  if (is_empty()) return {.checked = true};
  Match match = match_names(site);
  match.merge({site.is_in_checked_range, site.is_in_skipped_range});
  return match;
}

Selection::Match Selection::match_range(std::string_view name) {
  if (is_empty() || name.empty()) return {};
  const auto lists = lists_.lock();
  return {lists->checked.matches({&name, 1}), lists->skipped.matches({&name, 1})};
}

Selection::Match Selection::match_names(const WorkSite& site) {
  const auto lists = lists_.lock();
  const auto [entry, is_new] =
      lists->known.try_emplace({site.scope, site.op.data(), site.node.data(), site.kernel.data()});
  if (!is_new) return entry->second;

  const auto matches = [](NameList& list, const std::vector<std::string>& names) {
    return list.matches(std::vector<std::string_view>(names.begin(), names.end()));
  };
  const std::vector<std::string> names = names_of(site);
  entry->second = {.checked = lists->checked.empty() || matches(lists->checked, names),
                   .skipped = matches(lists->skipped, names),
                   .ends_step = matches(lists->step_marker, kernel_names_of(site))};
  return entry->second;
}

std::vector<std::string> Selection::unmatched(std::span<const std::string> matched_skips) {
  const auto lists = lists_.lock();
  std::vector<std::string> sentences;
  const auto add = [&](const NameList& list, const char* option) {
    for (const std::string& name : list.unmatched()) {
      if (&list == &lists->skipped && std::ranges::count(matched_skips, name) > 0) continue;
      sentences.push_back("'" + name + "' in " + option + " never matched " +
                          (names_a_line(name) ? "a NaN or an Inf" : "an operator or a kernel"));
    }
  };
  add(lists->checked, "--check (NANWATCH_CHECKED_OP_LIST)");
  add(lists->skipped, "--skip (NANWATCH_SKIPPED_OP_LIST)");
  add(lists->step_marker, "--step-marker (NANWATCH_STEP_MARKER)");
  return sentences;
}

}  // namespace nanwatch
