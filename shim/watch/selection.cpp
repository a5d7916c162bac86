#include "watch/selection.h"

#include "base/kernel_name.h"

namespace nanwatch {
namespace {

std::vector<std::string> marker_list(const std::string& marker) {
  if (marker.empty()) return {};
  return {marker};
}

}  // namespace

Selection::Selection(const Config& config)
    : checked_(config.checked_ops),
      skipped_(config.skipped_ops),
      step_marker_(marker_list(config.step_marker)) {}

Selection::Match Selection::match(const WorkSite& site) {
  if (is_empty()) return {.checked = true};
  Match match = match_names(site);
  match.merge({site.is_in_checked_range, site.is_in_skipped_range});
  return match;
}

Selection::Match Selection::match_range(std::string_view name) {
  if (is_empty() || name.empty()) return {};
  const std::lock_guard lock(mutex_);
  return {checked_.matches({&name, 1}), skipped_.matches({&name, 1})};
}

Selection::Match Selection::match_names(const WorkSite& site) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] =
      known_.try_emplace({site.scope, site.op.data(), site.node.data(), site.kernel.data()});
  if (!is_new) return entry->second;

  const std::string full_name = full_kernel_name(site.kernel);
  const std::string short_name = short_kernel_name(site.kernel);
  std::vector<std::string_view> names{site.kernel, full_name, short_name};
  std::erase(names, "");
  entry->second.ends_step = step_marker_.matches(names);

  names.insert(names.end(), {site.op, site.node});
  for (const Scope* scope = site.scope; scope; scope = scope->parent) names.push_back(scope->name);
  std::erase(names, "");
  entry->second.checked = checked_.empty() || checked_.matches(names);
  entry->second.skipped = skipped_.matches(names);
  return entry->second;
}

std::vector<std::string> Selection::unmatched() {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> sentences;
  const auto add = [&](const NameList& list, const char* option) {
    for (const std::string& name : list.unmatched()) {
      sentences.push_back("'" + name + "' in " + option + " never matched an operator or a kernel");
    }
  };
  add(checked_, "--check (NANWATCH_CHECKED_OP_LIST)");
  add(skipped_, "--skip (NANWATCH_SKIPPED_OP_LIST)");
  add(step_marker_, "--step-marker (NANWATCH_STEP_MARKER)");
  return sentences;
}

}  // namespace nanwatch
