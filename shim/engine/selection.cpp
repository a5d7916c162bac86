#include "engine/selection.h"

#include "base/kernel_name.h"

namespace nanwatch {
namespace {

std::vector<std::string> marker_list(const std::string& marker) {
  if (marker.empty()) return {};
  return {marker};
}

}  // namespace

Selection::Selection(const Config& config)
    : is_empty_(config.checked_ops.empty() && config.skipped_ops.empty() && config.step_marker.empty()),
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

  const std::string full_name = full_kernel_name(site.kernel);
  const std::string short_name = short_kernel_name(site.kernel);
  std::vector<std::string_view> names{site.kernel, full_name, short_name};
  std::erase(names, "");
  entry->second.ends_step = lists->step_marker.matches(names);

  names.insert(names.end(), {site.op, site.node});
  for (const Scope* scope = site.scope; scope; scope = scope->parent) names.push_back(scope->name);
  std::erase(names, "");
  entry->second.checked = lists->checked.empty() || lists->checked.matches(names);
  entry->second.skipped = lists->skipped.matches(names);
  return entry->second;
}

std::vector<std::string> Selection::unmatched() {
  const auto lists = lists_.lock();
  std::vector<std::string> sentences;
  const auto add = [&](const NameList& list, const char* option) {
    for (const std::string& name : list.unmatched()) {
      sentences.push_back("'" + name + "' in " + option + " never matched an operator or a kernel");
    }
  };
  add(lists->checked, "--check (NANWATCH_CHECKED_OP_LIST)");
  add(lists->skipped, "--skip (NANWATCH_SKIPPED_OP_LIST)");
  add(lists->step_marker, "--step-marker (NANWATCH_STEP_MARKER)");
  return sentences;
}

}  // namespace nanwatch
